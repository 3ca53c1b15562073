# A template for three servers of plain PostgreSQL, one on each node. The benchmark writes the Service's EndpointSlice.
apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  ports: [{name: postgres, port: 5432}]
{{- range .}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: db-{{.}}}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: Pod
metadata: {name: db-{{.}}}
spec:
  nodeSelector: {topology.kubernetes.io/zone: zone-{{.}}}
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 999
    runAsGroup: 999
    fsGroup: 999
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: postgres
      image: postgres:17
      imagePullPolicy: IfNotPresent
      command:
        - sh
        - -ec
        - |
          {{- if eq . "a"}}
          initdb --encoding=UTF8 --data-checksums --no-sync --username=postgres
          printf '%s\n' 'CREATE ROLE app LOGIN' 'CREATE DATABASE app OWNER app' | postgres --single postgres
          printf '%s\n' 'host all all all trust' 'host replication all all trust' >>"$PGDATA/pg_hba.conf"
          cat >>"$PGDATA/postgresql.conf" <<END
          listen_addresses = '*'
          unix_socket_directories = '/tmp'
          synchronous_standby_names = 'ANY 1 (*)'
          wal_retrieve_retry_interval = 20ms
          wal_keep_size = 128MB
          max_wal_size = 256MB
          END
          {{- else}}
          until pg_basebackup --dbname='host=db connect_timeout=2' --pgdata="$PGDATA" --checkpoint=fast --write-recovery-conf; do
            sleep 1
          done
          {{- end}}
          # A primary that was stopped comes back as a standby, once the switchover is over.
          while postgres; do
            sleep 2
            touch "$PGDATA/standby.signal"
          done
      env:
        - {name: PGDATA, value: /data/pgdata}
        - {name: PGHOST, value: /tmp}
        - {name: PGUSER, value: postgres}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts: [{name: data, mountPath: /data}]
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: db-{{.}}}
{{- end}}
