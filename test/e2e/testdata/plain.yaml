# A template for one PostgreSQL server that no operator runs. It has no TLS.
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: "{{.Password}}"}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  selector: {app: db}
  ports: [{name: sql, port: 5432}]
---
apiVersion: v1
kind: Pod
metadata: {name: db, labels: {app: db}}
spec:
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 999
    runAsGroup: 999
    fsGroup: 999
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: postgres
      image: "{{.Image}}"
      imagePullPolicy: IfNotPresent
      command:
        - sh
        - -ec
        - |
          initdb --encoding=UTF8 --no-sync
          printf 'host %s all all scram-sha-256\n' all replication >>"$PGDATA/pg_hba.conf"
          exec postgres -h 0.0.0.0 -k /tmp --wal_level=logical --autovacuum=off
      env:
        - {name: PGDATA, value: /data/pgdata}
        - {name: PGHOST, value: /tmp}
        - {name: PGUSER, value: postgres}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, emptyDir: {}}]
