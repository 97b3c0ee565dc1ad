# No selector, labels, port name or pull secret. Kubernetes alone refuses this.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
        - name: app
          image: registry.example.com/shop/web:1.4.2
          ports:
            - containerPort: 8080
