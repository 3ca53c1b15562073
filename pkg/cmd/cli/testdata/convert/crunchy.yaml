apiVersion: postgres-operator.crunchydata.com/v1beta1
kind: PostgresCluster
metadata: {name: tickets, namespace: legacy}
spec:
  postgresVersion: 16
  image: registry.example.com/crunchy-postgres:ubi9-16.9-2520
  instances:
    - name: main
      replicas: 3
      resources: {limits: {memory: 2Gi}}
      dataVolumeClaimSpec:
        accessModes: [ReadWriteOnce]
        storageClassName: fast
        resources: {requests: {storage: 20Gi}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {postgres-operator.crunchydata.com/cluster: tickets}
  patroni:
    dynamicConfiguration:
      synchronous_mode: true
      postgresql:
        parameters: {max_connections: 200}
        pg_hba: [hostssl all all 10.0.0.0/8 scram-sha-256]
  users:
    - {name: desk, databases: [tickets], options: CREATEDB}
  proxy:
    pgBouncer:
      replicas: 2
      config:
        global: {pool_mode: transaction, default_pool_size: "30"}
  backups:
    pgbackrest:
      configuration: [{secret: {name: tickets-s3}}]
      global: {repo1-path: /tickets, repo1-retention-full: "4", repo1-s3-uri-style: path}
      repos:
        - name: repo1
          schedules: {full: 0 1 * * 0, incremental: 0 1 * * 1-6}
          s3: {bucket: backups, endpoint: s3.example.com, region: main}
---
apiVersion: v1
kind: Service
metadata: {name: tickets-outside, namespace: legacy}
spec:
  type: LoadBalancer
  ports: [{port: 5432, targetPort: postgres}]
  selector:
    postgres-operator.crunchydata.com/cluster: tickets
    postgres-operator.crunchydata.com/role: master
