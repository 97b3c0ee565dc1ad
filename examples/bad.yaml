# Three faults that no default can mend: the selector, a name and a port.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  selector:
    matchLabels:
      app: api
  template:
    metadata:
      labels:
        app: backend
    spec:
      containers:
        - name: API_Server
          image: registry.example.com/shop/api:2.0.1
          ports:
            - name: http
              containerPort: 80800
