version: 0.1
log:
  level: warn
  accesslog: {disabled: true}
storage:
  filesystem: {rootdirectory: /var/lib/registry}
http:
  addr: :5000
  secret: only-one-replica
  tls: {certificate: /mnt/tls.crt, key: /mnt/tls.key}
