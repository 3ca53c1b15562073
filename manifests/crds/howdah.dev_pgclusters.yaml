---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: pgclusters.howdah.dev
spec:
  group: howdah.dev
  names:
    categories:
    - howdah
    kind: PGCluster
    listKind: PGClusterList
    plural: pgclusters
    singular: pgcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.members
      name: Members
      type: integer
    - jsonPath: .status.readyMembers
      name: Ready
      type: integer
    - jsonPath: .status.primary
      name: Primary
      type: string
    - jsonPath: .status.conditions[?(@.type=="FailoverReady")].status
      name: Failover
      type: string
    - jsonPath: .status.postgresVersion
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.durability
      name: Durability
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PGCluster is a PostgreSQL primary and its standbys.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the desired state of the cluster.
            properties:
              backup:
                description: Backup turns on WAL archiving and base backups, which
                  allow point-in-time recovery.
                properties:
                  dumps:
                    description: Dumps adds scheduled logical dumps of chosen databases
                      to the repository.
                    properties:
                      databases:
                        description: Databases names the databases in PostgreSQL.
                          Each gets its first dump at once.
                        items:
                          maxLength: 63
                          minLength: 1
                          type: string
                        maxItems: 256
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      retentionDays:
                        default: 30
                        description: RetentionDays is how long a dump is kept. The
                          latest dump of a listed database is kept however old it
                          is.
                        format: int32
                        maximum: 36500
                        minimum: 1
                        type: integer
                      schedule:
                        default: 0 1 * * *
                        description: Schedule says when dumps start, as five cron
                          fields in spec.timeZone.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: 'must have five fields: minute, hour, day of month,
                            month and day of week'
                          rule: self.matches('^ *[^ ]+( +[^ ]+){4} *$')
                    required:
                    - databases
                    type: object
                  repository:
                    description: Repository holds the backups and the WAL. Any number
                      of clusters can share one.
                    properties:
                      azure:
                        description: Azure is a container of Azure Blob Storage.
                        properties:
                          account:
                            description: Account is the storage account's name.
                            maxLength: 24
                            pattern: ^[a-z0-9]+$
                            type: string
                          container:
                            description: Container is the name of an existing container.
                            maxLength: 222
                            pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                            type: string
                          endpoint:
                            description: |-
                              Endpoint is the DNS suffix of another Azure cloud, such as blob.core.usgovcloudapi.net, or the URL of a server
                              that expects the account's name in the path.
                            maxLength: 300
                            pattern: ^\S*$
                            type: string
                          identity:
                            description: |-
                              Identity is used if there is no secretName. Pod, the default, is Microsoft Entra Workload ID. Node is the
                              virtual machine's managed identity.
                            enum:
                            - Pod
                            - Node
                            type: string
                          path:
                            description: Path is a prefix in the container.
                            maxLength: 256
                            pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                            type: string
                          secretKeys:
                            description: SecretKeys gives the Secret's keys other
                              names.
                            properties:
                              accountKey:
                                description: AccountKey defaults to accountKey.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]*$
                                type: string
                              caCertificate:
                                description: CACertificate defaults to ca.crt.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]*$
                                type: string
                              sasToken:
                                description: SASToken defaults to sasToken.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]*$
                                type: string
                            type: object
                          secretName:
                            description: |-
                              SecretName names a Secret in this namespace with accountKey or sasToken and, if needed, ca.crt. Without it,
                              identity applies.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - account
                        - container
                        type: object
                      encryption:
                        description: Encryption encrypts all files before they leave
                          the pod.
                        properties:
                          secretKeys:
                            description: SecretKeys gives the Secret's keys other
                              names.
                            properties:
                              passphrase:
                                description: Passphrase defaults to passphrase.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]*$
                                type: string
                            type: object
                          secretName:
                            description: |-
                              SecretName names a Secret in this namespace with the key passphrase. Keep a copy elsewhere, because nothing can
                              be restored without it.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - secretName
                        type: object
                      gcs:
                        description: GCS is a bucket of Google Cloud Storage.
                        properties:
                          bucket:
                            description: Bucket is the name of an existing bucket.
                            maxLength: 222
                            pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                            type: string
                          endpoint:
                            description: Endpoint is the server's URL, as for Private
                              Service Connect. The default is https://storage.googleapis.com.
                            maxLength: 300
                            pattern: ^\S*$
                            type: string
                          path:
                            description: Path is a prefix in the bucket.
                            maxLength: 256
                            pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                            type: string
                          secretKeys:
                            description: SecretKeys gives the Secret's keys other
                              names.
                            properties:
                              serviceAccountKey:
                                description: ServiceAccountKey defaults to key.json.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]*$
                                type: string
                            type: object
                          secretName:
                            description: |-
                              SecretName names a Secret in this namespace with a service account's key.json. Without it, the pods' workload
                              identity is used.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                            type: string
                        required:
                        - bucket
                        type: object
                      s3:
                        description: S3 is a bucket in Amazon S3, or on a compatible
                          server.
                        properties:
                          addressingStyle:
                            description: |-
                              AddressingStyle says whether the bucket's name goes in the URL's path or in its host name. The default is Path
                              if an endpoint is given or the name has a dot, and otherwise VirtualHost.
                            enum:
                            - Path
                            - VirtualHost
                            type: string
                          bucket:
                            description: Bucket is the name of an existing bucket.
                            maxLength: 222
                            pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                            type: string
                          endpoint:
                            description: |-
                              Endpoint is the server's URL, such as https://s3.example.com:9000. With http://, nothing is encrypted in transit.
                              The default is Amazon's endpoint for the region.
                            maxLength: 300
                            pattern: ^\S*$
                            type: string
                          identity:
                            description: |-
                              Identity is used if there is no secretName. Pod, the default, is IRSA or EKS Pod Identity. Node is the EC2
                              instance's role.
                            enum:
                            - Pod
                            - Node
                            type: string
                          kmsKeyID:
                            description: KMSKeyID is the ID, ARN or alias of the key
                              with which the server encrypts each object (SSE-KMS).
                            maxLength: 2048
                            pattern: ^[!-~]*$
                            type: string
                          path:
                            description: Path is a prefix in the bucket.
                            maxLength: 256
                            pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                            type: string
                          region:
                            description: Region of the bucket. The default is us-east-1.
                            maxLength: 64
                            pattern: ^[-A-Za-z0-9_]*$
                            type: string
                          secretKeys:
                            description: SecretKeys gives the Secret's keys other
                              names.
                            properties:
                              accessKeyID:
                                description: AccessKeyID defaults to accessKeyID.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]*$
                                type: string
                              caCertificate:
                                description: CACertificate defaults to ca.crt.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]*$
                                type: string
                              secretAccessKey:
                                description: SecretAccessKey defaults to secretAccessKey.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]*$
                                type: string
                              sessionToken:
                                description: SessionToken defaults to sessionToken.
                                maxLength: 253
                                pattern: ^[-._A-Za-z0-9]*$
                                type: string
                            type: object
                          secretName:
                            description: |-
                              SecretName names a Secret in this namespace with accessKeyID, secretAccessKey and, if needed, sessionToken and
                              ca.crt. Without it, identity applies.
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                            type: string
                        required:
                        - bucket
                        type: object
                      volume:
                        description: Volume is a directory on a volume that all members
                          mount.
                        properties:
                          claimName:
                            description: |-
                              ClaimName names a PersistentVolumeClaim in this namespace, which Howdah neither creates nor deletes. With more
                              than one member, it must be ReadWriteMany.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          path:
                            description: Path is a directory on the volume.
                            maxLength: 256
                            pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                            type: string
                        required:
                        - claimName
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: must have exactly one of s3, gcs, azure and volume
                      rule: '[has(self.s3), has(self.gcs), has(self.azure), has(self.volume)].exists_one(given,
                        given)'
                  retentionDays:
                    default: 14
                    description: RetentionDays is how many days back point-in-time
                      recovery can reach.
                    format: int32
                    maximum: 36500
                    minimum: 1
                    type: integer
                  schedule:
                    default: 0 3 * * *
                    description: Schedule says when backups start, as five cron fields
                      in spec.timeZone.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: 'must have five fields: minute, hour, day of month,
                        month and day of week'
                      rule: self.matches('^ *[^ ]+( +[^ ]+){4} *$')
                  second:
                    description: Second adds a second repository, with its own schedule
                      and retention. Either is enough for a restore.
                    properties:
                      dumps:
                        description: Dumps adds scheduled logical dumps of chosen
                          databases to this repository.
                        properties:
                          databases:
                            description: Databases names the databases in PostgreSQL.
                              Each gets its first dump at once.
                            items:
                              maxLength: 63
                              minLength: 1
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: set
                          retentionDays:
                            default: 30
                            description: RetentionDays is how long a dump is kept.
                              The latest dump of a listed database is kept however
                              old it is.
                            format: int32
                            maximum: 36500
                            minimum: 1
                            type: integer
                          schedule:
                            default: 0 1 * * *
                            description: Schedule says when dumps start, as five cron
                              fields in spec.timeZone.
                            maxLength: 128
                            type: string
                            x-kubernetes-validations:
                            - message: 'must have five fields: minute, hour, day of
                                month, month and day of week'
                              rule: self.matches('^ *[^ ]+( +[^ ]+){4} *$')
                        required:
                        - databases
                        type: object
                      repository:
                        description: Repository holds its own backups, and its own
                          copy of the WAL.
                        properties:
                          azure:
                            description: Azure is a container of Azure Blob Storage.
                            properties:
                              account:
                                description: Account is the storage account's name.
                                maxLength: 24
                                pattern: ^[a-z0-9]+$
                                type: string
                              container:
                                description: Container is the name of an existing
                                  container.
                                maxLength: 222
                                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                type: string
                              endpoint:
                                description: |-
                                  Endpoint is the DNS suffix of another Azure cloud, such as blob.core.usgovcloudapi.net, or the URL of a server
                                  that expects the account's name in the path.
                                maxLength: 300
                                pattern: ^\S*$
                                type: string
                              identity:
                                description: |-
                                  Identity is used if there is no secretName. Pod, the default, is Microsoft Entra Workload ID. Node is the
                                  virtual machine's managed identity.
                                enum:
                                - Pod
                                - Node
                                type: string
                              path:
                                description: Path is a prefix in the container.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  accountKey:
                                    description: AccountKey defaults to accountKey.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  caCertificate:
                                    description: CACertificate defaults to ca.crt.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  sasToken:
                                    description: SASToken defaults to sasToken.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with accountKey or sasToken and, if needed, ca.crt. Without it,
                                  identity applies.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - account
                            - container
                            type: object
                          encryption:
                            description: Encryption encrypts all files before they
                              leave the pod.
                            properties:
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  passphrase:
                                    description: Passphrase defaults to passphrase.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with the key passphrase. Keep a copy elsewhere, because nothing can
                                  be restored without it.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - secretName
                            type: object
                          gcs:
                            description: GCS is a bucket of Google Cloud Storage.
                            properties:
                              bucket:
                                description: Bucket is the name of an existing bucket.
                                maxLength: 222
                                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                type: string
                              endpoint:
                                description: Endpoint is the server's URL, as for
                                  Private Service Connect. The default is https://storage.googleapis.com.
                                maxLength: 300
                                pattern: ^\S*$
                                type: string
                              path:
                                description: Path is a prefix in the bucket.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  serviceAccountKey:
                                    description: ServiceAccountKey defaults to key.json.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with a service account's key.json. Without it, the pods' workload
                                  identity is used.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                                type: string
                            required:
                            - bucket
                            type: object
                          s3:
                            description: S3 is a bucket in Amazon S3, or on a compatible
                              server.
                            properties:
                              addressingStyle:
                                description: |-
                                  AddressingStyle says whether the bucket's name goes in the URL's path or in its host name. The default is Path
                                  if an endpoint is given or the name has a dot, and otherwise VirtualHost.
                                enum:
                                - Path
                                - VirtualHost
                                type: string
                              bucket:
                                description: Bucket is the name of an existing bucket.
                                maxLength: 222
                                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                type: string
                              endpoint:
                                description: |-
                                  Endpoint is the server's URL, such as https://s3.example.com:9000. With http://, nothing is encrypted in transit.
                                  The default is Amazon's endpoint for the region.
                                maxLength: 300
                                pattern: ^\S*$
                                type: string
                              identity:
                                description: |-
                                  Identity is used if there is no secretName. Pod, the default, is IRSA or EKS Pod Identity. Node is the EC2
                                  instance's role.
                                enum:
                                - Pod
                                - Node
                                type: string
                              kmsKeyID:
                                description: KMSKeyID is the ID, ARN or alias of the
                                  key with which the server encrypts each object (SSE-KMS).
                                maxLength: 2048
                                pattern: ^[!-~]*$
                                type: string
                              path:
                                description: Path is a prefix in the bucket.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                              region:
                                description: Region of the bucket. The default is
                                  us-east-1.
                                maxLength: 64
                                pattern: ^[-A-Za-z0-9_]*$
                                type: string
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  accessKeyID:
                                    description: AccessKeyID defaults to accessKeyID.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  caCertificate:
                                    description: CACertificate defaults to ca.crt.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  secretAccessKey:
                                    description: SecretAccessKey defaults to secretAccessKey.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  sessionToken:
                                    description: SessionToken defaults to sessionToken.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with accessKeyID, secretAccessKey and, if needed, sessionToken and
                                  ca.crt. Without it, identity applies.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                                type: string
                            required:
                            - bucket
                            type: object
                          volume:
                            description: Volume is a directory on a volume that all
                              members mount.
                            properties:
                              claimName:
                                description: |-
                                  ClaimName names a PersistentVolumeClaim in this namespace, which Howdah neither creates nor deletes. With more
                                  than one member, it must be ReadWriteMany.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              path:
                                description: Path is a directory on the volume.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                            required:
                            - claimName
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: must have exactly one of s3, gcs, azure and volume
                          rule: '[has(self.s3), has(self.gcs), has(self.azure), has(self.volume)].exists_one(given,
                            given)'
                      retentionDays:
                        default: 14
                        description: RetentionDays is how many days back point-in-time
                          recovery from this repository can reach.
                        format: int32
                        maximum: 36500
                        minimum: 1
                        type: integer
                      schedule:
                        default: 0 5 * * *
                        description: Schedule says when backups to this repository
                          start, as five cron fields in spec.timeZone.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: 'must have five fields: minute, hour, day of month,
                            month and day of week'
                          rule: self.matches('^ *[^ ]+( +[^ ]+){4} *$')
                    required:
                    - repository
                    type: object
                  verifySchedule:
                    description: |-
                      VerifySchedule says when a restore drill runs, which restores the latest backup in a scratch pod and checks it.
                      The default is never.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: 'must have five fields: minute, hour, day of month,
                        month and day of week'
                      rule: self.matches('^( *[^ ]+( +[^ ]+){4} *)?$')
                required:
                - repository
                type: object
              bootstrap:
                description: Bootstrap says how the database is first created.
                properties:
                  existingBackups:
                    description: |-
                      ExistingBackups says what to do if spec.backup.repository holds backups of an earlier cluster with this name and
                      namespace. Stop, the default, reports what was found and waits. Restore restores their latest state. Ignore
                      starts with an empty database, and leaves the backups alone.
                    enum:
                    - Stop
                    - Restore
                    - Ignore
                    type: string
                  import:
                    description: |-
                      Import creates the database as a logical copy of another server. Each database keeps its encoding, and also its
                      locale unless initdb.locale is set.
                    properties:
                      comparison:
                        description: |-
                          Comparison says how each table is compared with the source's when following ends. Contents, the default, compares
                          a checksum of all rows. RowCounts is quicker. Neither side takes writes meanwhile.
                        enum:
                        - Contents
                        - RowCounts
                        type: string
                      databases:
                        description: |-
                          Databases names the databases to copy. The default is all but template0, template1, those of a cloud provider,
                          and postgres if it has no tables.
                        items:
                          maxLength: 63
                          minLength: 1
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      follow:
                        description: |-
                          Follow applies the source's later changes by logical replication, and keeps clients out of the primary meanwhile.
                          Setting it to false ends the import, once the source takes no writes. After that it has no effect.
                        type: boolean
                      server:
                        description: Server is PostgreSQL 12 or later, and of no later
                          major version than this cluster.
                        properties:
                          caSecretName:
                            description: CASecretName names a Secret in this namespace
                              whose ca.crt is used instead of the one in SecretName.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          host:
                            description: Host is a name or an address of the server
                              itself, and not of a pooler.
                            maxLength: 253
                            pattern: ^[A-Za-z0-9:]([-A-Za-z0-9_.:]*)$
                            type: string
                          minimumSecurity:
                            description: |-
                              MinimumSecurity is what the server must offer if there is no ca.crt, as in spec.standby.server. The default is
                              Verified.
                            enum:
                            - Verified
                            - Encrypted
                            - Plaintext
                            type: string
                          port:
                            description: Port of the server. The default is 5432.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          secretName:
                            description: |-
                              SecretName names a Secret in this namespace with the username and password of a role that may read every table.
                              To follow, the role must also be allowed to replicate, and be a member of the tables' owners. The keys ca.crt,
                              tls.crt and tls.key are used as in spec.standby.server.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - host
                        - secretName
                        type: object
                    required:
                    - server
                    type: object
                  initdb:
                    description: Initdb configures a new, empty database.
                    properties:
                      encoding:
                        description: Encoding of the databases. The default is UTF8.
                        maxLength: 32
                        pattern: ^[-A-Za-z0-9_]*$
                        type: string
                      locale:
                        description: Locale is a locale of the image's C library,
                          such as en_US.utf8. The default does not depend on that
                          library.
                        maxLength: 64
                        pattern: ^[-A-Za-z0-9_.@]*$
                        type: string
                      scripts:
                        description: |-
                          Scripts run once, in order, as the superuser, before sql does. Those at the head of the list that are for postgres
                          or template1 run before the spec's databases are created, which are then copies of template1.
                        items:
                          description: Script is SQL for one database.
                          properties:
                            database:
                              description: Database must exist when the script runs.
                              maxLength: 63
                              minLength: 1
                              pattern: ^[^\x00]*$
                              type: string
                            sql:
                              description: SQL runs in order, in one session. Each
                                item is one transaction, so CREATE DATABASE and VACUUM
                                need their own.
                              items:
                                maxLength: 65536
                                type: string
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - database
                          - sql
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      sql:
                        description: SQL runs once, in order, as the superuser, in
                          the application's database, before any client connects.
                        items:
                          maxLength: 65536
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: must have 131072 characters at most in all
                          rule: size(self.join('')) <= 131072
                    type: object
                  restore:
                    description: |-
                      Restore creates the database from a backup. If it is set, initdb and import have no effect, and existingBackups
                      applies only to backups that are later than the restore's target.
                    properties:
                      scripts:
                        description: Scripts run in order, each in its own database,
                          before sql does.
                        items:
                          description: Script is SQL for one database.
                          properties:
                            database:
                              description: Database must exist when the script runs.
                              maxLength: 63
                              minLength: 1
                              pattern: ^[^\x00]*$
                              type: string
                            sql:
                              description: SQL runs in order, in one session. Each
                                item is one transaction, so CREATE DATABASE and VACUUM
                                need their own.
                              items:
                                maxLength: 65536
                                type: string
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - database
                          - sql
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      source:
                        description: Source says whose backups to restore.
                        properties:
                          archive:
                            description: Archive locates the backups in a repository.
                              The cluster that took them does not have to exist.
                            properties:
                              cluster:
                                description: Cluster is the name of the source cluster.
                                maxLength: 63
                                pattern: ^[a-z][-a-z0-9]*$
                                type: string
                              id:
                                description: |-
                                  ID chooses among the archives of several clusters that have had that name. It is the source's
                                  status.backup.archive.
                                maxLength: 128
                                pattern: ^([A-Za-z0-9][-A-Za-z0-9_]*)?$
                                type: string
                              namespace:
                                description: Namespace is the namespace of the source
                                  cluster. The default is this cluster's namespace.
                                maxLength: 63
                                pattern: ^([a-z0-9][-a-z0-9]*)?$
                                type: string
                              repository:
                                description: Repository is the source's spec.backup.repository.
                                  Its Secrets are read from this cluster's namespace.
                                properties:
                                  azure:
                                    description: Azure is a container of Azure Blob
                                      Storage.
                                    properties:
                                      account:
                                        description: Account is the storage account's
                                          name.
                                        maxLength: 24
                                        pattern: ^[a-z0-9]+$
                                        type: string
                                      container:
                                        description: Container is the name of an existing
                                          container.
                                        maxLength: 222
                                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                        type: string
                                      endpoint:
                                        description: |-
                                          Endpoint is the DNS suffix of another Azure cloud, such as blob.core.usgovcloudapi.net, or the URL of a server
                                          that expects the account's name in the path.
                                        maxLength: 300
                                        pattern: ^\S*$
                                        type: string
                                      identity:
                                        description: |-
                                          Identity is used if there is no secretName. Pod, the default, is Microsoft Entra Workload ID. Node is the
                                          virtual machine's managed identity.
                                        enum:
                                        - Pod
                                        - Node
                                        type: string
                                      path:
                                        description: Path is a prefix in the container.
                                        maxLength: 256
                                        pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                        type: string
                                      secretKeys:
                                        description: SecretKeys gives the Secret's
                                          keys other names.
                                        properties:
                                          accountKey:
                                            description: AccountKey defaults to accountKey.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                          caCertificate:
                                            description: CACertificate defaults to
                                              ca.crt.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                          sasToken:
                                            description: SASToken defaults to sasToken.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                        type: object
                                      secretName:
                                        description: |-
                                          SecretName names a Secret in this namespace with accountKey or sasToken and, if needed, ca.crt. Without it,
                                          identity applies.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                        type: string
                                    required:
                                    - account
                                    - container
                                    type: object
                                  encryption:
                                    description: Encryption encrypts all files before
                                      they leave the pod.
                                    properties:
                                      secretKeys:
                                        description: SecretKeys gives the Secret's
                                          keys other names.
                                        properties:
                                          passphrase:
                                            description: Passphrase defaults to passphrase.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                        type: object
                                      secretName:
                                        description: |-
                                          SecretName names a Secret in this namespace with the key passphrase. Keep a copy elsewhere, because nothing can
                                          be restored without it.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                        type: string
                                    required:
                                    - secretName
                                    type: object
                                  gcs:
                                    description: GCS is a bucket of Google Cloud Storage.
                                    properties:
                                      bucket:
                                        description: Bucket is the name of an existing
                                          bucket.
                                        maxLength: 222
                                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                        type: string
                                      endpoint:
                                        description: Endpoint is the server's URL,
                                          as for Private Service Connect. The default
                                          is https://storage.googleapis.com.
                                        maxLength: 300
                                        pattern: ^\S*$
                                        type: string
                                      path:
                                        description: Path is a prefix in the bucket.
                                        maxLength: 256
                                        pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                        type: string
                                      secretKeys:
                                        description: SecretKeys gives the Secret's
                                          keys other names.
                                        properties:
                                          serviceAccountKey:
                                            description: ServiceAccountKey defaults
                                              to key.json.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                        type: object
                                      secretName:
                                        description: |-
                                          SecretName names a Secret in this namespace with a service account's key.json. Without it, the pods' workload
                                          identity is used.
                                        maxLength: 253
                                        pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                                        type: string
                                    required:
                                    - bucket
                                    type: object
                                  s3:
                                    description: S3 is a bucket in Amazon S3, or on
                                      a compatible server.
                                    properties:
                                      addressingStyle:
                                        description: |-
                                          AddressingStyle says whether the bucket's name goes in the URL's path or in its host name. The default is Path
                                          if an endpoint is given or the name has a dot, and otherwise VirtualHost.
                                        enum:
                                        - Path
                                        - VirtualHost
                                        type: string
                                      bucket:
                                        description: Bucket is the name of an existing
                                          bucket.
                                        maxLength: 222
                                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                        type: string
                                      endpoint:
                                        description: |-
                                          Endpoint is the server's URL, such as https://s3.example.com:9000. With http://, nothing is encrypted in transit.
                                          The default is Amazon's endpoint for the region.
                                        maxLength: 300
                                        pattern: ^\S*$
                                        type: string
                                      identity:
                                        description: |-
                                          Identity is used if there is no secretName. Pod, the default, is IRSA or EKS Pod Identity. Node is the EC2
                                          instance's role.
                                        enum:
                                        - Pod
                                        - Node
                                        type: string
                                      kmsKeyID:
                                        description: KMSKeyID is the ID, ARN or alias
                                          of the key with which the server encrypts
                                          each object (SSE-KMS).
                                        maxLength: 2048
                                        pattern: ^[!-~]*$
                                        type: string
                                      path:
                                        description: Path is a prefix in the bucket.
                                        maxLength: 256
                                        pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                        type: string
                                      region:
                                        description: Region of the bucket. The default
                                          is us-east-1.
                                        maxLength: 64
                                        pattern: ^[-A-Za-z0-9_]*$
                                        type: string
                                      secretKeys:
                                        description: SecretKeys gives the Secret's
                                          keys other names.
                                        properties:
                                          accessKeyID:
                                            description: AccessKeyID defaults to accessKeyID.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                          caCertificate:
                                            description: CACertificate defaults to
                                              ca.crt.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                          secretAccessKey:
                                            description: SecretAccessKey defaults
                                              to secretAccessKey.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                          sessionToken:
                                            description: SessionToken defaults to
                                              sessionToken.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                        type: object
                                      secretName:
                                        description: |-
                                          SecretName names a Secret in this namespace with accessKeyID, secretAccessKey and, if needed, sessionToken and
                                          ca.crt. Without it, identity applies.
                                        maxLength: 253
                                        pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                                        type: string
                                    required:
                                    - bucket
                                    type: object
                                  volume:
                                    description: Volume is a directory on a volume
                                      that all members mount.
                                    properties:
                                      claimName:
                                        description: |-
                                          ClaimName names a PersistentVolumeClaim in this namespace, which Howdah neither creates nor deletes. With more
                                          than one member, it must be ReadWriteMany.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                        type: string
                                      path:
                                        description: Path is a directory on the volume.
                                        maxLength: 256
                                        pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                        type: string
                                    required:
                                    - claimName
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: must have exactly one of s3, gcs, azure
                                    and volume
                                  rule: '[has(self.s3), has(self.gcs), has(self.azure),
                                    has(self.volume)].exists_one(given, given)'
                              secondRepository:
                                description: SecondRepository is the source's spec.backup.second.repository.
                                  The restore uses whichever reaches the target.
                                properties:
                                  azure:
                                    description: Azure is a container of Azure Blob
                                      Storage.
                                    properties:
                                      account:
                                        description: Account is the storage account's
                                          name.
                                        maxLength: 24
                                        pattern: ^[a-z0-9]+$
                                        type: string
                                      container:
                                        description: Container is the name of an existing
                                          container.
                                        maxLength: 222
                                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                        type: string
                                      endpoint:
                                        description: |-
                                          Endpoint is the DNS suffix of another Azure cloud, such as blob.core.usgovcloudapi.net, or the URL of a server
                                          that expects the account's name in the path.
                                        maxLength: 300
                                        pattern: ^\S*$
                                        type: string
                                      identity:
                                        description: |-
                                          Identity is used if there is no secretName. Pod, the default, is Microsoft Entra Workload ID. Node is the
                                          virtual machine's managed identity.
                                        enum:
                                        - Pod
                                        - Node
                                        type: string
                                      path:
                                        description: Path is a prefix in the container.
                                        maxLength: 256
                                        pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                        type: string
                                      secretKeys:
                                        description: SecretKeys gives the Secret's
                                          keys other names.
                                        properties:
                                          accountKey:
                                            description: AccountKey defaults to accountKey.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                          caCertificate:
                                            description: CACertificate defaults to
                                              ca.crt.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                          sasToken:
                                            description: SASToken defaults to sasToken.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                        type: object
                                      secretName:
                                        description: |-
                                          SecretName names a Secret in this namespace with accountKey or sasToken and, if needed, ca.crt. Without it,
                                          identity applies.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                        type: string
                                    required:
                                    - account
                                    - container
                                    type: object
                                  encryption:
                                    description: Encryption encrypts all files before
                                      they leave the pod.
                                    properties:
                                      secretKeys:
                                        description: SecretKeys gives the Secret's
                                          keys other names.
                                        properties:
                                          passphrase:
                                            description: Passphrase defaults to passphrase.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                        type: object
                                      secretName:
                                        description: |-
                                          SecretName names a Secret in this namespace with the key passphrase. Keep a copy elsewhere, because nothing can
                                          be restored without it.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                        type: string
                                    required:
                                    - secretName
                                    type: object
                                  gcs:
                                    description: GCS is a bucket of Google Cloud Storage.
                                    properties:
                                      bucket:
                                        description: Bucket is the name of an existing
                                          bucket.
                                        maxLength: 222
                                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                        type: string
                                      endpoint:
                                        description: Endpoint is the server's URL,
                                          as for Private Service Connect. The default
                                          is https://storage.googleapis.com.
                                        maxLength: 300
                                        pattern: ^\S*$
                                        type: string
                                      path:
                                        description: Path is a prefix in the bucket.
                                        maxLength: 256
                                        pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                        type: string
                                      secretKeys:
                                        description: SecretKeys gives the Secret's
                                          keys other names.
                                        properties:
                                          serviceAccountKey:
                                            description: ServiceAccountKey defaults
                                              to key.json.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                        type: object
                                      secretName:
                                        description: |-
                                          SecretName names a Secret in this namespace with a service account's key.json. Without it, the pods' workload
                                          identity is used.
                                        maxLength: 253
                                        pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                                        type: string
                                    required:
                                    - bucket
                                    type: object
                                  s3:
                                    description: S3 is a bucket in Amazon S3, or on
                                      a compatible server.
                                    properties:
                                      addressingStyle:
                                        description: |-
                                          AddressingStyle says whether the bucket's name goes in the URL's path or in its host name. The default is Path
                                          if an endpoint is given or the name has a dot, and otherwise VirtualHost.
                                        enum:
                                        - Path
                                        - VirtualHost
                                        type: string
                                      bucket:
                                        description: Bucket is the name of an existing
                                          bucket.
                                        maxLength: 222
                                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                        type: string
                                      endpoint:
                                        description: |-
                                          Endpoint is the server's URL, such as https://s3.example.com:9000. With http://, nothing is encrypted in transit.
                                          The default is Amazon's endpoint for the region.
                                        maxLength: 300
                                        pattern: ^\S*$
                                        type: string
                                      identity:
                                        description: |-
                                          Identity is used if there is no secretName. Pod, the default, is IRSA or EKS Pod Identity. Node is the EC2
                                          instance's role.
                                        enum:
                                        - Pod
                                        - Node
                                        type: string
                                      kmsKeyID:
                                        description: KMSKeyID is the ID, ARN or alias
                                          of the key with which the server encrypts
                                          each object (SSE-KMS).
                                        maxLength: 2048
                                        pattern: ^[!-~]*$
                                        type: string
                                      path:
                                        description: Path is a prefix in the bucket.
                                        maxLength: 256
                                        pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                        type: string
                                      region:
                                        description: Region of the bucket. The default
                                          is us-east-1.
                                        maxLength: 64
                                        pattern: ^[-A-Za-z0-9_]*$
                                        type: string
                                      secretKeys:
                                        description: SecretKeys gives the Secret's
                                          keys other names.
                                        properties:
                                          accessKeyID:
                                            description: AccessKeyID defaults to accessKeyID.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                          caCertificate:
                                            description: CACertificate defaults to
                                              ca.crt.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                          secretAccessKey:
                                            description: SecretAccessKey defaults
                                              to secretAccessKey.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                          sessionToken:
                                            description: SessionToken defaults to
                                              sessionToken.
                                            maxLength: 253
                                            pattern: ^[-._A-Za-z0-9]*$
                                            type: string
                                        type: object
                                      secretName:
                                        description: |-
                                          SecretName names a Secret in this namespace with accessKeyID, secretAccessKey and, if needed, sessionToken and
                                          ca.crt. Without it, identity applies.
                                        maxLength: 253
                                        pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                                        type: string
                                    required:
                                    - bucket
                                    type: object
                                  volume:
                                    description: Volume is a directory on a volume
                                      that all members mount.
                                    properties:
                                      claimName:
                                        description: |-
                                          ClaimName names a PersistentVolumeClaim in this namespace, which Howdah neither creates nor deletes. With more
                                          than one member, it must be ReadWriteMany.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                        type: string
                                      path:
                                        description: Path is a directory on the volume.
                                        maxLength: 256
                                        pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                        type: string
                                    required:
                                    - claimName
                                    type: object
                                type: object
                                x-kubernetes-validations:
                                - message: must have exactly one of s3, gcs, azure
                                    and volume
                                  rule: '[has(self.s3), has(self.gcs), has(self.azure),
                                    has(self.volume)].exists_one(given, given)'
                            required:
                            - cluster
                            - repository
                            type: object
                          clusterRef:
                            description: ClusterRef names a PGCluster that has backups.
                            properties:
                              name:
                                description: Name of the resource.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: must have exactly one of clusterRef and archive
                          rule: has(self.clusterRef) != has(self.archive)
                      sql:
                        description: SQL runs in order, in the application's database.
                        items:
                          maxLength: 65536
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      target:
                        description: Target says where recovery stops. The default
                          is the latest state in the archive.
                        properties:
                          backupRef:
                            description: |-
                              BackupRef stops at the end of the named backup. The repository remembers the name, so the PGBackup does not have
                              to exist any more.
                            properties:
                              name:
                                description: Name of the resource.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - name
                            type: object
                          lsn:
                            description: LSN restores the WAL up to that position,
                              such as 0/3000148.
                            maxLength: 17
                            pattern: ^[0-9A-Fa-f]{1,8}/[0-9A-Fa-f]{1,8}$
                            type: string
                          time:
                            description: Time restores the commits up to that moment.
                              It needs an offset from UTC, as in 2026-12-24T17:30:00+01:00.
                            maxLength: 48
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be a time with an offset from UTC, such
                                as 2026-12-24T17:30:00+01:00 or 2026-12-24T16:30:00Z:
                                without one it is ambiguous'
                              rule: self.matches(':[0-9][0-9]([.][0-9]+)? ?(Z|UTC|[-+][0-9:]+)$')
                        type: object
                        x-kubernetes-validations:
                        - message: must have at most one of time, lsn and backupRef
                          rule: '[has(self.time), has(self.lsn), has(self.backupRef)].filter(given,
                            given).size() <= 1'
                    required:
                    - source
                    type: object
                type: object
              branch:
                description: |-
                  Branch makes the cluster a disposable copy of another. It can only be set at creation, with one member and the
                  deletionPolicy Delete. Removing it once the copy is complete leaves an ordinary cluster, which is never refreshed
                  and does not expire.
                properties:
                  clusterRef:
                    description: ClusterRef names the source. One in another namespace
                      must admit this namespace in spec.branching.
                    properties:
                      name:
                        description: Name of the cluster.
                        maxLength: 63
                        pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      namespace:
                        description: Namespace of the cluster. The default is the
                          namespace of the resource that refers to it.
                        maxLength: 63
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: 'cannot be changed: create another branch'
                      rule: self == oldSelf
                  scripts:
                    description: Scripts run in order, each in its own database, before
                      sql does.
                    items:
                      description: Script is SQL for one database.
                      properties:
                        database:
                          description: Database must exist when the script runs.
                          maxLength: 63
                          minLength: 1
                          pattern: ^[^\x00]*$
                          type: string
                        sql:
                          description: SQL runs in order, in one session. Each item
                            is one transaction, so CREATE DATABASE and VACUUM need
                            their own.
                          items:
                            maxLength: 65536
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - database
                      - sql
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  sql:
                    description: SQL runs in order, in the application's database.
                    items:
                      maxLength: 65536
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  ttlSeconds:
                    description: |-
                      TTLSeconds is how long after its creation or its last refresh the branch is deleted, with its volumes. Without it,
                      the branch stays.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                required:
                - clusterRef
                type: object
              branching:
                description: |-
                  Branching says which namespaces may branch this cluster, and how their copies are masked. The default is only this
                  namespace, with no masking.
                properties:
                  masking:
                    description: |-
                      Masking runs on every branch, before the branch's own SQL. For a branch in another namespace it runs in this one,
                      and the branch gets a logical copy of the result, with only the databases that are named here.
                    items:
                      description: Script is SQL for one database.
                      properties:
                        database:
                          description: Database must exist when the script runs.
                          maxLength: 63
                          minLength: 1
                          pattern: ^[^\x00]*$
                          type: string
                        sql:
                          description: SQL runs in order, in one session. Each item
                            is one transaction, so CREATE DATABASE and VACUUM need
                            their own.
                          items:
                            maxLength: 65536
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - database
                      - sql
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  namespaceSelector:
                    description: |-
                      NamespaceSelector admits the namespaces whose labels it matches, besides the cluster's own. An empty selector
                      admits all. Without masking, they get all of the data.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              maxLength: 4096
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              maxLength: 4096
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        maxProperties: 64
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              commonMetadata:
                description: CommonMetadata holds labels and annotations for all of
                  the cluster's objects. An edit restarts nothing.
                properties:
                  annotations:
                    additionalProperties:
                      maxLength: 65536
                      type: string
                    description: Annotations for every object. A value has at most
                      1024 bytes.
                    maxProperties: 32
                    type: object
                  labels:
                    additionalProperties:
                      maxLength: 63
                      type: string
                    description: Labels for every object.
                    maxProperties: 32
                    type: object
                type: object
              databases:
                description: |-
                  Databases are created, and kept as they are listed here. A database that is removed from the list is not dropped.
                  With no roles and no databases, there is a role app that owns a database app.
                items:
                  description: Database is a PostgreSQL database.
                  properties:
                    extensions:
                      description: |-
                        Extensions are created in the database, together with those that they require. An extension that is removed from
                        the list is not dropped.
                      items:
                        description: Extension is a PostgreSQL extension.
                        properties:
                          name:
                            description: Name of the extension.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[^\x00]*$
                            type: string
                          version:
                            description: |-
                              Version is the version to create, or to update to. Without it, the image's default version is created, and is
                              never updated.
                            maxLength: 63
                            pattern: ^[^\x00]*$
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    name:
                      description: Name is the exact name of the database, without
                        quotes.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[^\x00]*$
                      type: string
                      x-kubernetes-validations:
                      - message: must have 63 bytes at most
                        rule: size(bytes(self)) <= 63
                      - message: postgres, template0, template1 and names that start
                          with howdah_ are Howdah's own
                        rule: '!(self in [''postgres'', ''template0'', ''template1''])
                          && !self.startsWith(''howdah_'')'
                    owner:
                      description: |-
                        Owner is the role that owns the database. Without it, a new database belongs to the superuser, and an existing
                        one keeps its owner.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[^\x00]*$
                      type: string
                      x-kubernetes-validations:
                      - message: must have 63 bytes at most
                        rule: size(bytes(self)) <= 63
                      - message: postgres and names that start with howdah_ are Howdah's
                          own
                        rule: self != 'postgres' && !self.startsWith('howdah_')
                      - message: PostgreSQL reserves this name
                        rule: self != 'public' && self != 'none'
                    readers:
                      description: |-
                        Readers are the roles that can read the database's present and future tables. A role that is removed from the
                        list loses that access.
                      items:
                        description: RoleName is the exact name of a PostgreSQL role,
                          without quotes.
                        maxLength: 63
                        minLength: 1
                        pattern: ^[^\x00]*$
                        type: string
                        x-kubernetes-validations:
                        - message: must have 63 bytes at most
                          rule: size(bytes(self)) <= 63
                        - message: postgres and names that start with howdah_ are
                            Howdah's own
                          rule: self != 'postgres' && !self.startsWith('howdah_')
                        - message: PostgreSQL reserves this name
                          rule: self != 'public' && self != 'none'
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                    schemas:
                      description: Schemas are created in the database. A schema that
                        is removed from the list is not dropped.
                      items:
                        description: Schema is a schema in a PostgreSQL database.
                        properties:
                          name:
                            description: Name is the exact name of the schema, without
                              quotes.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[^\x00]*$
                            type: string
                          owner:
                            description: |-
                              Owner is the role that owns the schema. Without it, a new schema belongs to the database's owner, and an existing
                              one keeps its owner.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[^\x00]*$
                            type: string
                            x-kubernetes-validations:
                            - message: must have 63 bytes at most
                              rule: size(bytes(self)) <= 63
                            - message: postgres and names that start with howdah_
                                are Howdah's own
                              rule: self != 'postgres' && !self.startsWith('howdah_')
                            - message: PostgreSQL reserves this name
                              rule: self != 'public' && self != 'none'
                        required:
                        - name
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    writers:
                      description: |-
                        Writers are the roles that can also insert, update and delete rows there. A role that is removed from the list
                        loses that access.
                      items:
                        description: RoleName is the exact name of a PostgreSQL role,
                          without quotes.
                        maxLength: 63
                        minLength: 1
                        pattern: ^[^\x00]*$
                        type: string
                        x-kubernetes-validations:
                        - message: must have 63 bytes at most
                          rule: size(bytes(self)) <= 63
                        - message: postgres and names that start with howdah_ are
                            Howdah's own
                          rule: self != 'postgres' && !self.startsWith('howdah_')
                        - message: PostgreSQL reserves this name
                          rule: self != 'public' && self != 'none'
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              deletionPolicy:
                description: DeletionPolicy says whether volumes and credentials are
                  deleted with the cluster. The default is Retain.
                enum:
                - Retain
                - Delete
                type: string
              durability:
                description: |-
                  Durability says what happens to commits when no synchronous standby is left. With Required they wait. With
                  Preferred the primary continues alone. The default is Required for 3 members or more, and otherwise Preferred.
                enum:
                - Required
                - Preferred
                type: string
              expose:
                description: Expose says how clients outside the Kubernetes cluster
                  reach the database.
                properties:
                  aliases:
                    description: |-
                      Aliases are further Services, whose names are put in the certificate. While another Service has such a name, Howdah
                      waits for it.
                    items:
                      description: ServiceAlias is a further Service.
                      properties:
                        annotations:
                          additionalProperties:
                            maxLength: 65536
                            type: string
                          description: Annotations of the Service.
                          maxProperties: 64
                          type: object
                        loadBalancerSourceRanges:
                          description: LoadBalancerSourceRanges are the only networks
                            that the load balancer admits. The default is all.
                          items:
                            format: cidr
                            maxItems: 0
                            maxLength: 49
                            minItems: 1
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: Name of the Service. If it is that of one of
                            Howdah's own Services, that one waits for its name.
                          maxLength: 63
                          pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        poolerName:
                          description: PoolerName names an entry of spec.poolers.
                            Without it, the target Pooler is spec.pooler.
                          maxLength: 16
                          pattern: ^[a-z][a-z0-9]*$
                          type: string
                        target:
                          default: Primary
                          description: Target says where the Service leads.
                          enum:
                          - Primary
                          - Standbys
                          - Any
                          - Pooler
                          type: string
                        type:
                          description: Type of the Service. The default is ClusterIP.
                          enum:
                          - ClusterIP
                          - NodePort
                          - LoadBalancer
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .poolerName
                        message: needs target Pooler
                        rule: '!has(self.poolerName) || self.target == ''Pooler'''
                      - fieldPath: .loadBalancerSourceRanges
                        message: needs type LoadBalancer
                        rule: '!has(self.loadBalancerSourceRanges) || size(self.loadBalancerSourceRanges)
                          == 0 || (has(self.type) && self.type == ''LoadBalancer'')'
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  ingress:
                    description: |-
                      Ingress passes TLS connections for a host name through to the primary. The server and its clients need PostgreSQL
                      17 or later, and clients must set sslnegotiation=direct.
                    properties:
                      annotations:
                        additionalProperties:
                          maxLength: 65536
                          type: string
                        description: Annotations of the Ingress. They are merged over
                          the defaults, which ask NGINX and HAProxy for TLS passthrough.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: must not give an ingress controller settings other
                            than for passthrough, addresses, timeouts and balancing,
                            which would reach beyond the namespace
                          rule: self.all(key, !key.matches('(nginx|haproxy|ingress)[^/]*/')
                            || key.matches('/((ssl|tls)-passthrough|ingress[.]class|(ip_)?(white|allow|deny|black)-?list(-source-range)?|timeout(-[a-z-]+)?|load-balance|balance(-algorithm)?|loadbalancer-mode|service-upstream|router[.](entrypoints|tls))$'))
                      host:
                        description: Host is the name that clients connect to. It
                          is put in the certificate.
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?[.])*[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be a host name: TLS is routed by name, not
                            by address'
                          rule: '!self.matches(''^[0-9.]+$'')'
                      ingressClassName:
                        description: IngressClassName is the class of the Ingress.
                          The default is the Kubernetes cluster's default class.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - host
                    type: object
                  primary:
                    description: Primary customizes the Service that leads to the
                      primary.
                    properties:
                      annotations:
                        additionalProperties:
                          maxLength: 65536
                          type: string
                        description: Annotations of the Service.
                        maxProperties: 64
                        type: object
                      loadBalancerSourceRanges:
                        description: LoadBalancerSourceRanges are the only networks
                          that the load balancer admits. The default is all.
                        items:
                          format: cidr
                          maxItems: 0
                          maxLength: 49
                          minItems: 1
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      type:
                        description: Type of the Service. The default is ClusterIP.
                        enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .loadBalancerSourceRanges
                      message: needs type LoadBalancer
                      rule: '!has(self.loadBalancerSourceRanges) || size(self.loadBalancerSourceRanges)
                        == 0 || (has(self.type) && self.type == ''LoadBalancer'')'
                  standbys:
                    description: Standbys customizes the Service that leads to the
                      standbys.
                    properties:
                      annotations:
                        additionalProperties:
                          maxLength: 65536
                          type: string
                        description: Annotations of the Service.
                        maxProperties: 64
                        type: object
                      loadBalancerSourceRanges:
                        description: LoadBalancerSourceRanges are the only networks
                          that the load balancer admits. The default is all.
                        items:
                          format: cidr
                          maxItems: 0
                          maxLength: 49
                          minItems: 1
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      type:
                        description: Type of the Service. The default is ClusterIP.
                        enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .loadBalancerSourceRanges
                      message: needs type LoadBalancer
                      rule: '!has(self.loadBalancerSourceRanges) || size(self.loadBalancerSourceRanges)
                        == 0 || (has(self.type) && self.type == ''LoadBalancer'')'
                type: object
              extensionImages:
                description: |-
                  ExtensionImages add extensions to the image. Changing them restarts the members. For a major upgrade, change
                  them in the same edit as the version.
                items:
                  description: ExtensionImage is an OCI image that holds the files
                    of one or more extensions, and no server.
                  properties:
                    dynamicLibraryPath:
                      description: |-
                        DynamicLibraryPath lists the image's directories of libraries that PostgreSQL loads. The default is lib and
                        usr/lib/postgresql/MAJOR/lib.
                      items:
                        description: ImageDirectory is a directory below the root
                          of an image.
                        maxLength: 128
                        pattern: ^/?(\w[-\w.+]*/)*\w[-\w.+]*/?$
                        type: string
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    extensionControlPath:
                      description: |-
                        ExtensionControlPath lists the image's directories that have control files in their subdirectory extension. The
                        default is share and usr/share/postgresql/MAJOR.
                      items:
                        description: ImageDirectory is a directory below the root
                          of an image.
                        maxLength: 128
                        pattern: ^/?(\w[-\w.+]*/)*\w[-\w.+]*/?$
                        type: string
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    image:
                      description: Image must be built for the cluster's major version,
                        and for the Linux distribution of its image.
                      maxLength: 512
                      pattern: ^\S+$
                      type: string
                    ldLibraryPath:
                      description: LDLibraryPath lists the image's directories of
                        system libraries that the extensions need. The default is
                        system.
                      items:
                        description: ImageDirectory is a directory below the root
                          of an image.
                        maxLength: 128
                        pattern: ^/?(\w[-\w.+]*/)*\w[-\w.+]*/?$
                        type: string
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: Name tells the image from the others. Its files
                        appear in /extensions/NAME.
                      maxLength: 40
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    volumeType:
                      description: |-
                        VolumeType says how the files reach a pod. With EmptyDir, the default, an init container copies them. Image
                        mounts an image volume, which Kubernetes and every node's container runtime must support.
                      enum:
                      - EmptyDir
                      - Image
                      type: string
                  required:
                  - image
                  - name
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              failover:
                default: {}
                description: Failover tunes automatic failover.
                properties:
                  detectionTimeoutSeconds:
                    default: 3
                    description: DetectionTimeoutSeconds is how long the primary may
                      be silent before the other members start an election.
                    format: int32
                    maximum: 3600
                    minimum: 1
                    type: integer
                type: object
              hba:
                description: |-
                  HBA holds access rules, each a line of pg_hba.conf. They come after Howdah's own rules, and before the default
                  rule.
                items:
                  maxLength: 1024
                  type: string
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              hibernated:
                description: Hibernated stops all pods and keeps the data.
                type: boolean
              image:
                description: |-
                  Image is a container image with that version of PostgreSQL. The default is the official image, pinned to a minor
                  release and a Linux distribution.
                maxLength: 512
                pattern: ^\S*$
                type: string
              maintenanceWindow:
                description: |-
                  MaintenanceWindow says when an edit may restart members. By default they restart at once. Repairs never wait for
                  the window.
                properties:
                  durationMinutes:
                    default: 60
                    description: DurationMinutes is how long the window stays open.
                      A restart that has begun when it closes is completed.
                    format: int32
                    maximum: 10080
                    minimum: 1
                    type: integer
                  schedule:
                    description: Schedule says when the window opens, as five cron
                      fields in spec.timeZone.
                    maxLength: 256
                    minLength: 1
                    type: string
                required:
                - schedule
                type: object
              members:
                default: 3
                description: Members is the number of PostgreSQL servers, including
                  the primary.
                format: int32
                maximum: 9
                minimum: 1
                type: integer
              monitoring:
                description: Monitoring adds to the members' metrics.
                properties:
                  podMonitor:
                    description: PodMonitor, if set, has Prometheus Operator scrape
                      this cluster's members and poolers.
                    properties:
                      intervalSeconds:
                        description: IntervalSeconds is the time between scrapes.
                          The default is Prometheus's own.
                        format: int32
                        maximum: 3600
                        minimum: 1
                        type: integer
                      labels:
                        additionalProperties:
                          maxLength: 63
                          type: string
                        description: Labels of the PodMonitor, by which a Prometheus
                          selects it.
                        maxProperties: 32
                        type: object
                      scrapeTimeoutSeconds:
                        description: ScrapeTimeoutSeconds is how long a scrape may
                          take. The default is Prometheus's own.
                        format: int32
                        maximum: 3600
                        minimum: 1
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: scrapeTimeoutSeconds needs an intervalSeconds that
                        is at least as long
                      rule: '!has(self.scrapeTimeoutSeconds) || has(self.intervalSeconds)
                        && self.scrapeTimeoutSeconds <= self.intervalSeconds'
                  queries:
                    description: |-
                      Queries name ConfigMaps with your own queries, in CloudNativePG's format. They run read-only, without superuser
                      privileges, and under a time limit.
                    items:
                      description: ConfigMapKey selects a key of a ConfigMap in the
                        same namespace.
                      properties:
                        configMapName:
                          description: ConfigMapName names the ConfigMap.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        key:
                          description: Key in the ConfigMap. The default is every
                            key.
                          maxLength: 253
                          type: string
                      required:
                      - configMapName
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              parameters:
                additionalProperties:
                  description: ParameterValue is a string, a number or a boolean,
                    such as 8MB, 1.1 or on.
                  maxItems: 0
                  maxLength: 2048
                  maxProperties: 0
                  x-kubernetes-preserve-unknown-fields: true
                description: Parameters are PostgreSQL settings, written as in postgresql.conf.
                maxProperties: 256
                type: object
              paused:
                description: Paused stops the operator from changing anything but
                  status. Failover still works.
                type: boolean
              pod:
                description: Pod customizes each member's pod.
                properties:
                  affinity:
                    description: Affinity is as in a pod. Its podAntiAffinity replaces
                      the default, which prefers separate nodes and zones.
                    properties:
                      nodeAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            maxLength: 4096
                                            type: string
                                          operator:
                                            maxLength: 4096
                                            type: string
                                          values:
                                            items:
                                              maxLength: 4096
                                              type: string
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            maxLength: 4096
                                            type: string
                                          operator:
                                            maxLength: 4096
                                            type: string
                                          values:
                                            items:
                                              maxLength: 4096
                                              type: string
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            maxLength: 4096
                                            type: string
                                          operator:
                                            maxLength: 4096
                                            type: string
                                          values:
                                            items:
                                              maxLength: 4096
                                              type: string
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            maxLength: 4096
                                            type: string
                                          operator:
                                            maxLength: 4096
                                            type: string
                                          values:
                                            items:
                                              maxLength: 4096
                                              type: string
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      podAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                maxLength: 4096
                                                type: string
                                              operator:
                                                maxLength: 4096
                                                type: string
                                              values:
                                                items:
                                                  maxLength: 4096
                                                  type: string
                                                maxItems: 256
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          maxItems: 256
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            maxLength: 63
                                            type: string
                                          maxProperties: 64
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                maxLength: 4096
                                                type: string
                                              operator:
                                                maxLength: 4096
                                                type: string
                                              values:
                                                items:
                                                  maxLength: 4096
                                                  type: string
                                                maxItems: 256
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          maxItems: 256
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            maxLength: 63
                                            type: string
                                          maxProperties: 64
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      maxLength: 4096
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            maxLength: 4096
                                            type: string
                                          operator:
                                            maxLength: 4096
                                            type: string
                                          values:
                                            items:
                                              maxLength: 4096
                                              type: string
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        maxLength: 63
                                        type: string
                                      maxProperties: 64
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  items:
                                    maxLength: 4096
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  items:
                                    maxLength: 4096
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            maxLength: 4096
                                            type: string
                                          operator:
                                            maxLength: 4096
                                            type: string
                                          values:
                                            items:
                                              maxLength: 4096
                                              type: string
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        maxLength: 63
                                        type: string
                                      maxProperties: 64
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  items:
                                    maxLength: 4096
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  maxLength: 4096
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      podAntiAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                maxLength: 4096
                                                type: string
                                              operator:
                                                maxLength: 4096
                                                type: string
                                              values:
                                                items:
                                                  maxLength: 4096
                                                  type: string
                                                maxItems: 256
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          maxItems: 256
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            maxLength: 63
                                            type: string
                                          maxProperties: 64
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                maxLength: 4096
                                                type: string
                                              operator:
                                                maxLength: 4096
                                                type: string
                                              values:
                                                items:
                                                  maxLength: 4096
                                                  type: string
                                                maxItems: 256
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          maxItems: 256
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            maxLength: 63
                                            type: string
                                          maxProperties: 64
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      maxLength: 4096
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            maxLength: 4096
                                            type: string
                                          operator:
                                            maxLength: 4096
                                            type: string
                                          values:
                                            items:
                                              maxLength: 4096
                                              type: string
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        maxLength: 63
                                        type: string
                                      maxProperties: 64
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  items:
                                    maxLength: 4096
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  items:
                                    maxLength: 4096
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            maxLength: 4096
                                            type: string
                                          operator:
                                            maxLength: 4096
                                            type: string
                                          values:
                                            items:
                                              maxLength: 4096
                                              type: string
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        maxLength: 63
                                        type: string
                                      maxProperties: 64
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  items:
                                    maxLength: 4096
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  maxLength: 4096
                                  type: string
                              required:
                              - topologyKey
                              type: object
                              x-kubernetes-validations:
                              - message: must not keep other namespaces' pods off
                                  a node, which would reach beyond the namespace
                                rule: '!has(self.namespaces) && !has(self.namespaceSelector)'
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                    type: object
                  annotations:
                    additionalProperties:
                      maxLength: 65536
                      type: string
                    description: Annotations are added to the pods, with no restart.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: must not choose an AppArmor profile, which would reach
                        beyond the namespace
                      rule: self.all(key, !key.startsWith('container.apparmor.security.beta.kubernetes.io/'))
                  containers:
                    description: Containers run beside PostgreSQL. A member gets no
                      clients while one of them is not ready.
                    items:
                      properties:
                        args:
                          items:
                            maxLength: 32768
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        command:
                          items:
                            maxLength: 32768
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        env:
                          items:
                            properties:
                              name:
                                maxLength: 4096
                                type: string
                              value:
                                maxLength: 32768
                                type: string
                              valueFrom:
                                properties:
                                  configMapKeyRef:
                                    properties:
                                      key:
                                        maxLength: 4096
                                        type: string
                                      name:
                                        default: ""
                                        maxLength: 4096
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  fieldRef:
                                    properties:
                                      apiVersion:
                                        maxLength: 4096
                                        type: string
                                      fieldPath:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  fileKeyRef:
                                    properties:
                                      key:
                                        maxLength: 4096
                                        type: string
                                      optional:
                                        default: false
                                        type: boolean
                                      path:
                                        maxLength: 4096
                                        type: string
                                      volumeName:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - key
                                    - path
                                    - volumeName
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  resourceFieldRef:
                                    properties:
                                      containerName:
                                        maxLength: 4096
                                        type: string
                                      divisor:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        maxLength: 64
                                        pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                        x-kubernetes-int-or-string: true
                                      resource:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - resource
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  secretKeyRef:
                                    properties:
                                      key:
                                        maxLength: 4096
                                        type: string
                                      name:
                                        default: ""
                                        maxLength: 4096
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                            required:
                            - name
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        envFrom:
                          items:
                            properties:
                              configMapRef:
                                properties:
                                  name:
                                    default: ""
                                    maxLength: 4096
                                    type: string
                                  optional:
                                    type: boolean
                                type: object
                                x-kubernetes-map-type: atomic
                              prefix:
                                maxLength: 4096
                                type: string
                              secretRef:
                                properties:
                                  name:
                                    default: ""
                                    maxLength: 4096
                                    type: string
                                  optional:
                                    type: boolean
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        image:
                          maxLength: 4096
                          type: string
                        imagePullPolicy:
                          maxLength: 4096
                          type: string
                        lifecycle:
                          properties:
                            postStart:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        maxLength: 32768
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      maxLength: 4096
                                      type: string
                                      x-kubernetes-validations:
                                      - message: must not be set, which would reach
                                          beyond the namespace
                                        rule: self == ''
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            maxLength: 4096
                                            type: string
                                          value:
                                            maxLength: 4096
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      maxLength: 4096
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maxLength: 64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      maxLength: 4096
                                      type: string
                                    scheme:
                                      maxLength: 4096
                                      type: string
                                  required:
                                  - port
                                  type: object
                                sleep:
                                  properties:
                                    seconds:
                                      format: int64
                                      type: integer
                                  required:
                                  - seconds
                                  type: object
                                tcpSocket:
                                  properties:
                                    host:
                                      maxLength: 4096
                                      type: string
                                      x-kubernetes-validations:
                                      - message: must not be set, which would reach
                                          beyond the namespace
                                        rule: self == ''
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maxLength: 64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                              type: object
                            preStop:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        maxLength: 32768
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      maxLength: 4096
                                      type: string
                                      x-kubernetes-validations:
                                      - message: must not be set, which would reach
                                          beyond the namespace
                                        rule: self == ''
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            maxLength: 4096
                                            type: string
                                          value:
                                            maxLength: 4096
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      maxLength: 4096
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maxLength: 64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      maxLength: 4096
                                      type: string
                                    scheme:
                                      maxLength: 4096
                                      type: string
                                  required:
                                  - port
                                  type: object
                                sleep:
                                  properties:
                                    seconds:
                                      format: int64
                                      type: integer
                                  required:
                                  - seconds
                                  type: object
                                tcpSocket:
                                  properties:
                                    host:
                                      maxLength: 4096
                                      type: string
                                      x-kubernetes-validations:
                                      - message: must not be set, which would reach
                                          beyond the namespace
                                        rule: self == ''
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maxLength: 64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                              type: object
                            stopSignal:
                              maxLength: 4096
                              type: string
                          type: object
                        livenessProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    maxLength: 32768
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            failureThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            grpc:
                              properties:
                                mode:
                                  maxLength: 4096
                                  type: string
                                port:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                service:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        maxLength: 4096
                                        type: string
                                      value:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  maxLength: 4096
                                  type: string
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  maxLength: 4096
                                  type: string
                                scheme:
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            periodSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            successThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                          type: object
                        name:
                          maxLength: 4096
                          type: string
                        ports:
                          items:
                            properties:
                              containerPort:
                                format: int32
                                maximum: 2147483647
                                minimum: -2147483648
                                type: integer
                              hostIP:
                                maxLength: 4096
                                type: string
                              hostPort:
                                format: int32
                                maximum: 2147483647
                                minimum: -2147483648
                                type: integer
                                x-kubernetes-validations:
                                - message: must not take a port of the node, which
                                    would reach beyond the namespace
                                  rule: self == 0
                              name:
                                maxLength: 4096
                                type: string
                              protocol:
                                default: TCP
                                maxLength: 4096
                                type: string
                            required:
                            - containerPort
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-map-keys:
                          - containerPort
                          - protocol
                          x-kubernetes-list-type: map
                        readinessProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    maxLength: 32768
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            failureThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            grpc:
                              properties:
                                mode:
                                  maxLength: 4096
                                  type: string
                                port:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                service:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        maxLength: 4096
                                        type: string
                                      value:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  maxLength: 4096
                                  type: string
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  maxLength: 4096
                                  type: string
                                scheme:
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            periodSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            successThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                          type: object
                        resizePolicy:
                          items:
                            properties:
                              resourceName:
                                maxLength: 4096
                                type: string
                              restartPolicy:
                                maxLength: 4096
                                type: string
                            required:
                            - resourceName
                            - restartPolicy
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          properties:
                            claims:
                              items:
                                properties:
                                  name:
                                    maxLength: 4096
                                    type: string
                                  request:
                                    maxLength: 4096
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                            requests:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                          type: object
                        restartPolicy:
                          maxLength: 4096
                          type: string
                        restartPolicyRules:
                          items:
                            properties:
                              action:
                                maxLength: 4096
                                type: string
                              exitCodes:
                                properties:
                                  operator:
                                    maxLength: 4096
                                    type: string
                                  values:
                                    items:
                                      format: int32
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      type: integer
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: set
                                required:
                                - operator
                                type: object
                            required:
                            - action
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        securityContext:
                          properties:
                            allowPrivilegeEscalation:
                              type: boolean
                            appArmorProfile:
                              properties:
                                localhostProfile:
                                  maxLength: 4096
                                  type: string
                                type:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be Unconfined, which would reach
                                      beyond the namespace
                                    rule: self != 'Unconfined'
                              required:
                              - type
                              type: object
                            capabilities:
                              properties:
                                add:
                                  items:
                                    maxLength: 4096
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must not be a capability that the baseline
                                        Pod Security Standard forbids, which would
                                        reach beyond the namespace
                                      rule: self in ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE',
                                        'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE',
                                        'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID',
                                        'SYS_CHROOT']
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                drop:
                                  items:
                                    maxLength: 4096
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            privileged:
                              type: boolean
                              x-kubernetes-validations:
                              - message: must not be true, which would reach beyond
                                  the namespace
                                rule: '!self'
                            procMount:
                              maxLength: 4096
                              type: string
                              x-kubernetes-validations:
                              - message: must not unmask /proc, which would reach
                                  beyond the namespace
                                rule: self in ['Default']
                            readOnlyRootFilesystem:
                              type: boolean
                            runAsGroup:
                              format: int64
                              type: integer
                            runAsNonRoot:
                              type: boolean
                            runAsUser:
                              format: int64
                              type: integer
                            seLinuxOptions:
                              properties:
                                level:
                                  maxLength: 4096
                                  type: string
                                role:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                type:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be a type that is not for containers,
                                      which would reach beyond the namespace
                                    rule: self in ['', 'container_t', 'container_init_t',
                                      'container_kvm_t', 'container_engine_t']
                                user:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                              type: object
                            seccompProfile:
                              properties:
                                localhostProfile:
                                  maxLength: 4096
                                  type: string
                                type:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be Unconfined, which would reach
                                      beyond the namespace
                                    rule: self != 'Unconfined'
                              required:
                              - type
                              type: object
                            windowsOptions:
                              properties:
                                gmsaCredentialSpec:
                                  maxLength: 4096
                                  type: string
                                gmsaCredentialSpecName:
                                  maxLength: 4096
                                  type: string
                                hostProcess:
                                  type: boolean
                                  x-kubernetes-validations:
                                  - message: must not be true, which would reach beyond
                                      the namespace
                                    rule: '!self'
                                runAsUserName:
                                  maxLength: 4096
                                  type: string
                              type: object
                          type: object
                        startupProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    maxLength: 32768
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            failureThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            grpc:
                              properties:
                                mode:
                                  maxLength: 4096
                                  type: string
                                port:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                service:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        maxLength: 4096
                                        type: string
                                      value:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  maxLength: 4096
                                  type: string
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  maxLength: 4096
                                  type: string
                                scheme:
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            periodSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            successThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                          type: object
                        stdin:
                          type: boolean
                        stdinOnce:
                          type: boolean
                        terminationMessagePath:
                          maxLength: 4096
                          type: string
                        terminationMessagePolicy:
                          maxLength: 4096
                          type: string
                        tty:
                          type: boolean
                        volumeDevices:
                          items:
                            properties:
                              devicePath:
                                maxLength: 4096
                                type: string
                              name:
                                maxLength: 4096
                                type: string
                            required:
                            - devicePath
                            - name
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-map-keys:
                          - devicePath
                          x-kubernetes-list-type: map
                        volumeMounts:
                          items:
                            properties:
                              bindMountOptions:
                                items:
                                  maxLength: 4096
                                  type: string
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: set
                              mountPath:
                                maxLength: 4096
                                type: string
                              mountPropagation:
                                maxLength: 4096
                                type: string
                              name:
                                maxLength: 4096
                                type: string
                              readOnly:
                                type: boolean
                              recursiveReadOnly:
                                maxLength: 4096
                                type: string
                              subPath:
                                maxLength: 4096
                                type: string
                              subPathExpr:
                                maxLength: 4096
                                type: string
                            required:
                            - mountPath
                            - name
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-map-keys:
                          - mountPath
                          x-kubernetes-list-type: map
                        workingDir:
                          maxLength: 4096
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  env:
                    description: |-
                      Env is added to the environment of the container postgres. Names that start with PG, LC_ or LANG are refused,
                      because PostgreSQL would not get them.
                    items:
                      properties:
                        name:
                          maxLength: 4096
                          type: string
                        value:
                          maxLength: 32768
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  maxLength: 4096
                                  type: string
                                name:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                            fieldRef:
                              properties:
                                apiVersion:
                                  maxLength: 4096
                                  type: string
                                fieldPath:
                                  maxLength: 4096
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              x-kubernetes-map-type: atomic
                            fileKeyRef:
                              properties:
                                key:
                                  maxLength: 4096
                                  type: string
                                optional:
                                  default: false
                                  type: boolean
                                path:
                                  maxLength: 4096
                                  type: string
                                volumeName:
                                  maxLength: 4096
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                              x-kubernetes-map-type: atomic
                            resourceFieldRef:
                              properties:
                                containerName:
                                  maxLength: 4096
                                  type: string
                                divisor:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  maxLength: 4096
                                  type: string
                              required:
                              - resource
                              type: object
                              x-kubernetes-map-type: atomic
                            secretKeyRef:
                              properties:
                                key:
                                  maxLength: 4096
                                  type: string
                                name:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      required:
                      - name
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  envFrom:
                    description: EnvFrom is added to the environment of the container
                      postgres.
                    items:
                      properties:
                        configMapRef:
                          properties:
                            name:
                              default: ""
                              maxLength: 4096
                              type: string
                            optional:
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        prefix:
                          maxLength: 4096
                          type: string
                        secretRef:
                          properties:
                            name:
                              default: ""
                              maxLength: 4096
                              type: string
                            optional:
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  imagePullSecrets:
                    description: |-
                      ImagePullSecrets are used for all of a pod's images, including Howdah's. An edit does not restart a member that
                      has already pulled its images.
                    items:
                      properties:
                        name:
                          default: ""
                          maxLength: 4096
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  initContainers:
                    description: InitContainers run after Howdah's own, and before
                      PostgreSQL.
                    items:
                      properties:
                        args:
                          items:
                            maxLength: 32768
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        command:
                          items:
                            maxLength: 32768
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        env:
                          items:
                            properties:
                              name:
                                maxLength: 4096
                                type: string
                              value:
                                maxLength: 32768
                                type: string
                              valueFrom:
                                properties:
                                  configMapKeyRef:
                                    properties:
                                      key:
                                        maxLength: 4096
                                        type: string
                                      name:
                                        default: ""
                                        maxLength: 4096
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  fieldRef:
                                    properties:
                                      apiVersion:
                                        maxLength: 4096
                                        type: string
                                      fieldPath:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  fileKeyRef:
                                    properties:
                                      key:
                                        maxLength: 4096
                                        type: string
                                      optional:
                                        default: false
                                        type: boolean
                                      path:
                                        maxLength: 4096
                                        type: string
                                      volumeName:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - key
                                    - path
                                    - volumeName
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  resourceFieldRef:
                                    properties:
                                      containerName:
                                        maxLength: 4096
                                        type: string
                                      divisor:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        maxLength: 64
                                        pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                        x-kubernetes-int-or-string: true
                                      resource:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - resource
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  secretKeyRef:
                                    properties:
                                      key:
                                        maxLength: 4096
                                        type: string
                                      name:
                                        default: ""
                                        maxLength: 4096
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                            required:
                            - name
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        envFrom:
                          items:
                            properties:
                              configMapRef:
                                properties:
                                  name:
                                    default: ""
                                    maxLength: 4096
                                    type: string
                                  optional:
                                    type: boolean
                                type: object
                                x-kubernetes-map-type: atomic
                              prefix:
                                maxLength: 4096
                                type: string
                              secretRef:
                                properties:
                                  name:
                                    default: ""
                                    maxLength: 4096
                                    type: string
                                  optional:
                                    type: boolean
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        image:
                          maxLength: 4096
                          type: string
                        imagePullPolicy:
                          maxLength: 4096
                          type: string
                        lifecycle:
                          properties:
                            postStart:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        maxLength: 32768
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      maxLength: 4096
                                      type: string
                                      x-kubernetes-validations:
                                      - message: must not be set, which would reach
                                          beyond the namespace
                                        rule: self == ''
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            maxLength: 4096
                                            type: string
                                          value:
                                            maxLength: 4096
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      maxLength: 4096
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maxLength: 64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      maxLength: 4096
                                      type: string
                                    scheme:
                                      maxLength: 4096
                                      type: string
                                  required:
                                  - port
                                  type: object
                                sleep:
                                  properties:
                                    seconds:
                                      format: int64
                                      type: integer
                                  required:
                                  - seconds
                                  type: object
                                tcpSocket:
                                  properties:
                                    host:
                                      maxLength: 4096
                                      type: string
                                      x-kubernetes-validations:
                                      - message: must not be set, which would reach
                                          beyond the namespace
                                        rule: self == ''
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maxLength: 64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                              type: object
                            preStop:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        maxLength: 32768
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      maxLength: 4096
                                      type: string
                                      x-kubernetes-validations:
                                      - message: must not be set, which would reach
                                          beyond the namespace
                                        rule: self == ''
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            maxLength: 4096
                                            type: string
                                          value:
                                            maxLength: 4096
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      maxLength: 4096
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maxLength: 64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      maxLength: 4096
                                      type: string
                                    scheme:
                                      maxLength: 4096
                                      type: string
                                  required:
                                  - port
                                  type: object
                                sleep:
                                  properties:
                                    seconds:
                                      format: int64
                                      type: integer
                                  required:
                                  - seconds
                                  type: object
                                tcpSocket:
                                  properties:
                                    host:
                                      maxLength: 4096
                                      type: string
                                      x-kubernetes-validations:
                                      - message: must not be set, which would reach
                                          beyond the namespace
                                        rule: self == ''
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maxLength: 64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                              type: object
                            stopSignal:
                              maxLength: 4096
                              type: string
                          type: object
                        livenessProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    maxLength: 32768
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            failureThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            grpc:
                              properties:
                                mode:
                                  maxLength: 4096
                                  type: string
                                port:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                service:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        maxLength: 4096
                                        type: string
                                      value:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  maxLength: 4096
                                  type: string
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  maxLength: 4096
                                  type: string
                                scheme:
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            periodSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            successThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                          type: object
                        name:
                          maxLength: 4096
                          type: string
                        ports:
                          items:
                            properties:
                              containerPort:
                                format: int32
                                maximum: 2147483647
                                minimum: -2147483648
                                type: integer
                              hostIP:
                                maxLength: 4096
                                type: string
                              hostPort:
                                format: int32
                                maximum: 2147483647
                                minimum: -2147483648
                                type: integer
                                x-kubernetes-validations:
                                - message: must not take a port of the node, which
                                    would reach beyond the namespace
                                  rule: self == 0
                              name:
                                maxLength: 4096
                                type: string
                              protocol:
                                default: TCP
                                maxLength: 4096
                                type: string
                            required:
                            - containerPort
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-map-keys:
                          - containerPort
                          - protocol
                          x-kubernetes-list-type: map
                        readinessProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    maxLength: 32768
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            failureThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            grpc:
                              properties:
                                mode:
                                  maxLength: 4096
                                  type: string
                                port:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                service:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        maxLength: 4096
                                        type: string
                                      value:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  maxLength: 4096
                                  type: string
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  maxLength: 4096
                                  type: string
                                scheme:
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            periodSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            successThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                          type: object
                        resizePolicy:
                          items:
                            properties:
                              resourceName:
                                maxLength: 4096
                                type: string
                              restartPolicy:
                                maxLength: 4096
                                type: string
                            required:
                            - resourceName
                            - restartPolicy
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          properties:
                            claims:
                              items:
                                properties:
                                  name:
                                    maxLength: 4096
                                    type: string
                                  request:
                                    maxLength: 4096
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                            requests:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                x-kubernetes-int-or-string: true
                              maxProperties: 64
                              type: object
                          type: object
                        restartPolicy:
                          maxLength: 4096
                          type: string
                        restartPolicyRules:
                          items:
                            properties:
                              action:
                                maxLength: 4096
                                type: string
                              exitCodes:
                                properties:
                                  operator:
                                    maxLength: 4096
                                    type: string
                                  values:
                                    items:
                                      format: int32
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      type: integer
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: set
                                required:
                                - operator
                                type: object
                            required:
                            - action
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        securityContext:
                          properties:
                            allowPrivilegeEscalation:
                              type: boolean
                            appArmorProfile:
                              properties:
                                localhostProfile:
                                  maxLength: 4096
                                  type: string
                                type:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be Unconfined, which would reach
                                      beyond the namespace
                                    rule: self != 'Unconfined'
                              required:
                              - type
                              type: object
                            capabilities:
                              properties:
                                add:
                                  items:
                                    maxLength: 4096
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must not be a capability that the baseline
                                        Pod Security Standard forbids, which would
                                        reach beyond the namespace
                                      rule: self in ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE',
                                        'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE',
                                        'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID',
                                        'SYS_CHROOT']
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                drop:
                                  items:
                                    maxLength: 4096
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            privileged:
                              type: boolean
                              x-kubernetes-validations:
                              - message: must not be true, which would reach beyond
                                  the namespace
                                rule: '!self'
                            procMount:
                              maxLength: 4096
                              type: string
                              x-kubernetes-validations:
                              - message: must not unmask /proc, which would reach
                                  beyond the namespace
                                rule: self in ['Default']
                            readOnlyRootFilesystem:
                              type: boolean
                            runAsGroup:
                              format: int64
                              type: integer
                            runAsNonRoot:
                              type: boolean
                            runAsUser:
                              format: int64
                              type: integer
                            seLinuxOptions:
                              properties:
                                level:
                                  maxLength: 4096
                                  type: string
                                role:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                type:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be a type that is not for containers,
                                      which would reach beyond the namespace
                                    rule: self in ['', 'container_t', 'container_init_t',
                                      'container_kvm_t', 'container_engine_t']
                                user:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                              type: object
                            seccompProfile:
                              properties:
                                localhostProfile:
                                  maxLength: 4096
                                  type: string
                                type:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be Unconfined, which would reach
                                      beyond the namespace
                                    rule: self != 'Unconfined'
                              required:
                              - type
                              type: object
                            windowsOptions:
                              properties:
                                gmsaCredentialSpec:
                                  maxLength: 4096
                                  type: string
                                gmsaCredentialSpecName:
                                  maxLength: 4096
                                  type: string
                                hostProcess:
                                  type: boolean
                                  x-kubernetes-validations:
                                  - message: must not be true, which would reach beyond
                                      the namespace
                                    rule: '!self'
                                runAsUserName:
                                  maxLength: 4096
                                  type: string
                              type: object
                          type: object
                        startupProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    maxLength: 32768
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            failureThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            grpc:
                              properties:
                                mode:
                                  maxLength: 4096
                                  type: string
                                port:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                service:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        maxLength: 4096
                                        type: string
                                      value:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  maxLength: 4096
                                  type: string
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  maxLength: 4096
                                  type: string
                                scheme:
                                  maxLength: 4096
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            periodSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            successThreshold:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must not be set, which would reach beyond
                                      the namespace
                                    rule: self == ''
                                port:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                          type: object
                        stdin:
                          type: boolean
                        stdinOnce:
                          type: boolean
                        terminationMessagePath:
                          maxLength: 4096
                          type: string
                        terminationMessagePolicy:
                          maxLength: 4096
                          type: string
                        tty:
                          type: boolean
                        volumeDevices:
                          items:
                            properties:
                              devicePath:
                                maxLength: 4096
                                type: string
                              name:
                                maxLength: 4096
                                type: string
                            required:
                            - devicePath
                            - name
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-map-keys:
                          - devicePath
                          x-kubernetes-list-type: map
                        volumeMounts:
                          items:
                            properties:
                              bindMountOptions:
                                items:
                                  maxLength: 4096
                                  type: string
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: set
                              mountPath:
                                maxLength: 4096
                                type: string
                              mountPropagation:
                                maxLength: 4096
                                type: string
                              name:
                                maxLength: 4096
                                type: string
                              readOnly:
                                type: boolean
                              recursiveReadOnly:
                                maxLength: 4096
                                type: string
                              subPath:
                                maxLength: 4096
                                type: string
                              subPathExpr:
                                maxLength: 4096
                                type: string
                            required:
                            - mountPath
                            - name
                            type: object
                          maxItems: 256
                          type: array
                          x-kubernetes-list-map-keys:
                          - mountPath
                          x-kubernetes-list-type: map
                        workingDir:
                          maxLength: 4096
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  labels:
                    additionalProperties:
                      maxLength: 63
                      type: string
                    description: Labels are added to the pods, with no restart.
                    maxProperties: 64
                    type: object
                  nodeSelector:
                    additionalProperties:
                      maxLength: 63
                      type: string
                    description: NodeSelector holds labels that a node must have.
                    maxProperties: 32
                    type: object
                  priorityClassName:
                    description: PriorityClassName is the pods' priority class.
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                    type: string
                    x-kubernetes-validations:
                    - message: must not be one of Kubernetes' own classes, which would
                        reach beyond the namespace
                      rule: '!self.startsWith(''system-'')'
                  securityContext:
                    description: |-
                      SecurityContext is merged over the default, which runs as user and group 999. The group and fsGroup follow
                      runAsUser unless they are set too. On OpenShift, the IDs are left to the platform unless runAsUser is set. An
                      empty object leaves them to any platform.
                    properties:
                      appArmorProfile:
                        properties:
                          localhostProfile:
                            maxLength: 4096
                            type: string
                          type:
                            maxLength: 4096
                            type: string
                            x-kubernetes-validations:
                            - message: must not be Unconfined, which would reach beyond
                                the namespace
                              rule: self != 'Unconfined'
                        required:
                        - type
                        type: object
                      fsGroup:
                        format: int64
                        type: integer
                      fsGroupChangePolicy:
                        maxLength: 4096
                        type: string
                      runAsGroup:
                        format: int64
                        type: integer
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        format: int64
                        type: integer
                      seLinuxChangePolicy:
                        maxLength: 4096
                        type: string
                      seLinuxOptions:
                        properties:
                          level:
                            maxLength: 4096
                            type: string
                          role:
                            maxLength: 4096
                            type: string
                            x-kubernetes-validations:
                            - message: must not be set, which would reach beyond the
                                namespace
                              rule: self == ''
                          type:
                            maxLength: 4096
                            type: string
                            x-kubernetes-validations:
                            - message: must not be a type that is not for containers,
                                which would reach beyond the namespace
                              rule: self in ['', 'container_t', 'container_init_t',
                                'container_kvm_t', 'container_engine_t']
                          user:
                            maxLength: 4096
                            type: string
                            x-kubernetes-validations:
                            - message: must not be set, which would reach beyond the
                                namespace
                              rule: self == ''
                        type: object
                      seccompProfile:
                        properties:
                          localhostProfile:
                            maxLength: 4096
                            type: string
                          type:
                            maxLength: 4096
                            type: string
                            x-kubernetes-validations:
                            - message: must not be Unconfined, which would reach beyond
                                the namespace
                              rule: self != 'Unconfined'
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        items:
                          format: int64
                          type: integer
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      supplementalGroupsPolicy:
                        maxLength: 4096
                        type: string
                      sysctls:
                        items:
                          properties:
                            name:
                              maxLength: 4096
                              type: string
                            value:
                              maxLength: 4096
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      windowsOptions:
                        properties:
                          gmsaCredentialSpec:
                            maxLength: 4096
                            type: string
                          gmsaCredentialSpecName:
                            maxLength: 4096
                            type: string
                          hostProcess:
                            type: boolean
                            x-kubernetes-validations:
                            - message: must not be true, which would reach beyond
                                the namespace
                              rule: '!self'
                          runAsUserName:
                            maxLength: 4096
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .runAsUser
                      message: 'must be above 0: PostgreSQL does not run as root'
                      rule: '!has(self.runAsUser) || self.runAsUser > 0'
                  tolerations:
                    description: Tolerations are as in a pod.
                    items:
                      properties:
                        effect:
                          maxLength: 4096
                          type: string
                        key:
                          maxLength: 4096
                          type: string
                        operator:
                          maxLength: 4096
                          type: string
                        tolerationSeconds:
                          format: int64
                          type: integer
                        value:
                          maxLength: 4096
                          type: string
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  topologySpreadConstraints:
                    description: |-
                      TopologySpreadConstraints are as in a pod. A constraint without a labelSelector counts the cluster's pods of the
                      same kind.
                    items:
                      properties:
                        labelSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    maxLength: 4096
                                    type: string
                                  operator:
                                    maxLength: 4096
                                    type: string
                                  values:
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                maxLength: 63
                                type: string
                              maxProperties: 64
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        matchLabelKeys:
                          items:
                            maxLength: 4096
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        maxSkew:
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        minDomains:
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        nodeAffinityPolicy:
                          maxLength: 4096
                          type: string
                        nodeTaintsPolicy:
                          maxLength: 4096
                          type: string
                        topologyKey:
                          maxLength: 4096
                          type: string
                        whenUnsatisfiable:
                          maxLength: 4096
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  volumeMounts:
                    description: VolumeMounts are added to the container postgres.
                    items:
                      properties:
                        bindMountOptions:
                          items:
                            maxLength: 4096
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: set
                        mountPath:
                          maxLength: 4096
                          type: string
                        mountPropagation:
                          maxLength: 4096
                          type: string
                        name:
                          maxLength: 4096
                          type: string
                        readOnly:
                          type: boolean
                        recursiveReadOnly:
                          maxLength: 4096
                          type: string
                        subPath:
                          maxLength: 4096
                          type: string
                        subPathExpr:
                          maxLength: 4096
                          type: string
                      required:
                      - mountPath
                      - name
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - mountPath
                    x-kubernetes-list-type: map
                  volumes:
                    description: |-
                      Volumes are added to the pods. Containers may also mount data and wal, the member's volumes, and run, which
                      holds PostgreSQL's socket.
                    items:
                      properties:
                        awsElasticBlockStore:
                          properties:
                            fsType:
                              maxLength: 4096
                              type: string
                            partition:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            readOnly:
                              type: boolean
                            volumeID:
                              maxLength: 4096
                              type: string
                          required:
                          - volumeID
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        azureDisk:
                          properties:
                            cachingMode:
                              maxLength: 4096
                              type: string
                            diskName:
                              maxLength: 4096
                              type: string
                            diskURI:
                              maxLength: 4096
                              type: string
                            fsType:
                              default: ext4
                              maxLength: 4096
                              type: string
                            kind:
                              maxLength: 4096
                              type: string
                            readOnly:
                              default: false
                              type: boolean
                          required:
                          - diskName
                          - diskURI
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        azureFile:
                          properties:
                            readOnly:
                              type: boolean
                            secretName:
                              maxLength: 4096
                              type: string
                            shareName:
                              maxLength: 4096
                              type: string
                          required:
                          - secretName
                          - shareName
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        cephfs:
                          properties:
                            monitors:
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                            path:
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                            secretFile:
                              maxLength: 4096
                              type: string
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            user:
                              maxLength: 4096
                              type: string
                          required:
                          - monitors
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        cinder:
                          properties:
                            fsType:
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            volumeID:
                              maxLength: 4096
                              type: string
                          required:
                          - volumeID
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        configMap:
                          properties:
                            defaultMode:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            items:
                              items:
                                properties:
                                  key:
                                    maxLength: 4096
                                    type: string
                                  mode:
                                    format: int32
                                    maximum: 2147483647
                                    minimum: -2147483648
                                    type: integer
                                  path:
                                    maxLength: 4096
                                    type: string
                                  user:
                                    format: int64
                                    type: integer
                                required:
                                - key
                                - path
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                            name:
                              default: ""
                              maxLength: 4096
                              type: string
                            optional:
                              type: boolean
                          type: object
                          x-kubernetes-map-type: atomic
                        csi:
                          properties:
                            driver:
                              maxLength: 4096
                              type: string
                            fsType:
                              maxLength: 4096
                              type: string
                            nodePublishSecretRef:
                              properties:
                                name:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            readOnly:
                              type: boolean
                            volumeAttributes:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              maxProperties: 64
                              type: object
                          required:
                          - driver
                          type: object
                        downwardAPI:
                          properties:
                            defaultMode:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            items:
                              items:
                                properties:
                                  fieldRef:
                                    properties:
                                      apiVersion:
                                        maxLength: 4096
                                        type: string
                                      fieldPath:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  mode:
                                    format: int32
                                    maximum: 2147483647
                                    minimum: -2147483648
                                    type: integer
                                  path:
                                    maxLength: 4096
                                    type: string
                                  resourceFieldRef:
                                    properties:
                                      containerName:
                                        maxLength: 4096
                                        type: string
                                      divisor:
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        maxLength: 64
                                        pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                        x-kubernetes-int-or-string: true
                                      resource:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - resource
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  user:
                                    format: int64
                                    type: integer
                                required:
                                - path
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        emptyDir:
                          properties:
                            medium:
                              maxLength: 4096
                              type: string
                            mode:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            sizeLimit:
                              anyOf:
                              - type: integer
                              - type: string
                              maxLength: 64
                              pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                          type: object
                        ephemeral:
                          properties:
                            volumeClaimTemplate:
                              properties:
                                metadata:
                                  properties:
                                    annotations:
                                      additionalProperties:
                                        maxLength: 65536
                                        type: string
                                      maxProperties: 64
                                      type: object
                                    finalizers:
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 256
                                      type: array
                                    labels:
                                      additionalProperties:
                                        maxLength: 63
                                        type: string
                                      maxProperties: 64
                                      type: object
                                    name:
                                      maxLength: 4096
                                      type: string
                                    namespace:
                                      maxLength: 4096
                                      type: string
                                  type: object
                                spec:
                                  properties:
                                    accessModes:
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    dataSource:
                                      properties:
                                        apiGroup:
                                          maxLength: 4096
                                          type: string
                                        kind:
                                          maxLength: 4096
                                          type: string
                                        name:
                                          maxLength: 4096
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    dataSourceRef:
                                      properties:
                                        apiGroup:
                                          maxLength: 4096
                                          type: string
                                        kind:
                                          maxLength: 4096
                                          type: string
                                        name:
                                          maxLength: 4096
                                          type: string
                                        namespace:
                                          maxLength: 4096
                                          type: string
                                          x-kubernetes-validations:
                                          - message: must not be set, which would
                                              reach beyond the namespace
                                            rule: self == ''
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    resources:
                                      properties:
                                        limits:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            maxLength: 64
                                            pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                            x-kubernetes-int-or-string: true
                                          maxProperties: 64
                                          type: object
                                        requests:
                                          additionalProperties:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            maxLength: 64
                                            pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                            x-kubernetes-int-or-string: true
                                          maxProperties: 64
                                          type: object
                                      type: object
                                    selector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                maxLength: 4096
                                                type: string
                                              operator:
                                                maxLength: 4096
                                                type: string
                                              values:
                                                items:
                                                  maxLength: 4096
                                                  type: string
                                                maxItems: 256
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          maxItems: 256
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            maxLength: 63
                                            type: string
                                          maxProperties: 64
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    storageClassName:
                                      maxLength: 4096
                                      type: string
                                    volumeAttributesClassName:
                                      maxLength: 4096
                                      type: string
                                    volumeMode:
                                      maxLength: 4096
                                      type: string
                                    volumeName:
                                      maxLength: 4096
                                      type: string
                                      x-kubernetes-validations:
                                      - message: must not be set, which would reach
                                          beyond the namespace
                                        rule: self == ''
                                  type: object
                              required:
                              - spec
                              type: object
                          type: object
                        fc:
                          properties:
                            fsType:
                              maxLength: 4096
                              type: string
                            lun:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            readOnly:
                              type: boolean
                            targetWWNs:
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                            wwids:
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        flexVolume:
                          properties:
                            driver:
                              maxLength: 4096
                              type: string
                            fsType:
                              maxLength: 4096
                              type: string
                            options:
                              additionalProperties:
                                maxLength: 4096
                                type: string
                              maxProperties: 64
                              type: object
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - driver
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        flocker:
                          properties:
                            datasetName:
                              maxLength: 4096
                              type: string
                            datasetUUID:
                              maxLength: 4096
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        gcePersistentDisk:
                          properties:
                            fsType:
                              maxLength: 4096
                              type: string
                            partition:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            pdName:
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - pdName
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        gitRepo:
                          properties:
                            directory:
                              maxLength: 4096
                              type: string
                            repository:
                              maxLength: 4096
                              type: string
                            revision:
                              maxLength: 4096
                              type: string
                          required:
                          - repository
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        glusterfs:
                          properties:
                            endpoints:
                              maxLength: 4096
                              type: string
                            path:
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - endpoints
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        hostPath:
                          properties:
                            path:
                              maxLength: 4096
                              type: string
                            type:
                              maxLength: 4096
                              type: string
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        image:
                          properties:
                            pullPolicy:
                              maxLength: 4096
                              type: string
                            reference:
                              maxLength: 4096
                              type: string
                          type: object
                        iscsi:
                          properties:
                            chapAuthDiscovery:
                              type: boolean
                            chapAuthSession:
                              type: boolean
                            fsType:
                              maxLength: 4096
                              type: string
                            initiatorName:
                              maxLength: 4096
                              type: string
                            iqn:
                              maxLength: 4096
                              type: string
                            iscsiInterface:
                              default: default
                              maxLength: 4096
                              type: string
                            lun:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            portals:
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            targetPortal:
                              maxLength: 4096
                              type: string
                          required:
                          - iqn
                          - lun
                          - targetPortal
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        name:
                          maxLength: 4096
                          type: string
                        nfs:
                          properties:
                            path:
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                            server:
                              maxLength: 4096
                              type: string
                          required:
                          - path
                          - server
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        persistentVolumeClaim:
                          properties:
                            claimName:
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - claimName
                          type: object
                        photonPersistentDisk:
                          properties:
                            fsType:
                              maxLength: 4096
                              type: string
                            pdID:
                              maxLength: 4096
                              type: string
                          required:
                          - pdID
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        portworxVolume:
                          properties:
                            fsType:
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                            volumeID:
                              maxLength: 4096
                              type: string
                          required:
                          - volumeID
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        projected:
                          properties:
                            defaultMode:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            sources:
                              items:
                                properties:
                                  clusterTrustBundle:
                                    properties:
                                      labelSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  maxLength: 4096
                                                  type: string
                                                operator:
                                                  maxLength: 4096
                                                  type: string
                                                values:
                                                  items:
                                                    maxLength: 4096
                                                    type: string
                                                  maxItems: 256
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          matchLabels:
                                            additionalProperties:
                                              maxLength: 63
                                              type: string
                                            maxProperties: 64
                                            type: object
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      name:
                                        maxLength: 4096
                                        type: string
                                      optional:
                                        type: boolean
                                      path:
                                        maxLength: 4096
                                        type: string
                                      signerName:
                                        maxLength: 4096
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                  configMap:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            key:
                                              maxLength: 4096
                                              type: string
                                            mode:
                                              format: int32
                                              maximum: 2147483647
                                              minimum: -2147483648
                                              type: integer
                                            path:
                                              maxLength: 4096
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - key
                                          - path
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      name:
                                        default: ""
                                        maxLength: 4096
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  downwardAPI:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            fieldRef:
                                              properties:
                                                apiVersion:
                                                  maxLength: 4096
                                                  type: string
                                                fieldPath:
                                                  maxLength: 4096
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            mode:
                                              format: int32
                                              maximum: 2147483647
                                              minimum: -2147483648
                                              type: integer
                                            path:
                                              maxLength: 4096
                                              type: string
                                            resourceFieldRef:
                                              properties:
                                                containerName:
                                                  maxLength: 4096
                                                  type: string
                                                divisor:
                                                  anyOf:
                                                  - type: integer
                                                  - type: string
                                                  maxLength: 64
                                                  pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                                                  x-kubernetes-int-or-string: true
                                                resource:
                                                  maxLength: 4096
                                                  type: string
                                              required:
                                              - resource
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - path
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                  podCertificate:
                                    properties:
                                      certificateChainPath:
                                        maxLength: 4096
                                        type: string
                                      credentialBundlePath:
                                        maxLength: 4096
                                        type: string
                                      keyPath:
                                        maxLength: 4096
                                        type: string
                                      keyType:
                                        maxLength: 4096
                                        type: string
                                      maxExpirationSeconds:
                                        format: int32
                                        maximum: 2147483647
                                        minimum: -2147483648
                                        type: integer
                                      signerName:
                                        maxLength: 4096
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                      userAnnotations:
                                        additionalProperties:
                                          maxLength: 4096
                                          type: string
                                        maxProperties: 64
                                        type: object
                                    required:
                                    - keyType
                                    - signerName
                                    type: object
                                  secret:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            key:
                                              maxLength: 4096
                                              type: string
                                            mode:
                                              format: int32
                                              maximum: 2147483647
                                              minimum: -2147483648
                                              type: integer
                                            path:
                                              maxLength: 4096
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - key
                                          - path
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      name:
                                        default: ""
                                        maxLength: 4096
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  serviceAccountToken:
                                    properties:
                                      audience:
                                        maxLength: 4096
                                        type: string
                                      expirationSeconds:
                                        format: int64
                                        type: integer
                                      path:
                                        maxLength: 4096
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        quobyte:
                          properties:
                            group:
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                            registry:
                              maxLength: 4096
                              type: string
                            tenant:
                              maxLength: 4096
                              type: string
                            user:
                              maxLength: 4096
                              type: string
                            volume:
                              maxLength: 4096
                              type: string
                          required:
                          - registry
                          - volume
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        rbd:
                          properties:
                            fsType:
                              maxLength: 4096
                              type: string
                            image:
                              maxLength: 4096
                              type: string
                            keyring:
                              default: /etc/ceph/keyring
                              maxLength: 4096
                              type: string
                            monitors:
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                            pool:
                              default: rbd
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            user:
                              default: admin
                              maxLength: 4096
                              type: string
                          required:
                          - image
                          - monitors
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        scaleIO:
                          properties:
                            fsType:
                              default: xfs
                              maxLength: 4096
                              type: string
                            gateway:
                              maxLength: 4096
                              type: string
                            protectionDomain:
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            sslEnabled:
                              type: boolean
                            storageMode:
                              default: ThinProvisioned
                              maxLength: 4096
                              type: string
                            storagePool:
                              maxLength: 4096
                              type: string
                            system:
                              maxLength: 4096
                              type: string
                            volumeName:
                              maxLength: 4096
                              type: string
                          required:
                          - gateway
                          - secretRef
                          - system
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        secret:
                          properties:
                            defaultMode:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            items:
                              items:
                                properties:
                                  key:
                                    maxLength: 4096
                                    type: string
                                  mode:
                                    format: int32
                                    maximum: 2147483647
                                    minimum: -2147483648
                                    type: integer
                                  path:
                                    maxLength: 4096
                                    type: string
                                  user:
                                    format: int64
                                    type: integer
                                required:
                                - key
                                - path
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                            optional:
                              type: boolean
                            secretName:
                              maxLength: 4096
                              type: string
                          type: object
                        storageos:
                          properties:
                            fsType:
                              maxLength: 4096
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  default: ""
                                  maxLength: 4096
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            volumeName:
                              maxLength: 4096
                              type: string
                            volumeNamespace:
                              maxLength: 4096
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                        vsphereVolume:
                          properties:
                            fsType:
                              maxLength: 4096
                              type: string
                            storagePolicyID:
                              maxLength: 4096
                              type: string
                            storagePolicyName:
                              maxLength: 4096
                              type: string
                            volumePath:
                              maxLength: 4096
                              type: string
                          required:
                          - volumePath
                          type: object
                          x-kubernetes-validations:
                          - message: 'would reach beyond the namespace: mount a PersistentVolumeClaim
                              instead'
                            rule: "false"
                      required:
                      - name
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              pooler:
                description: Pooler puts PgBouncer in front of the primary.
                properties:
                  clientConnections:
                    default: 1000
                    description: ClientConnections is the maximum number of clients
                      that each pod accepts.
                    format: int32
                    maximum: 50000
                    minimum: 1
                    type: integer
                  mode:
                    default: Session
                    description: |-
                      Mode says how long a client keeps a connection to the server: for its whole Session, which works with every
                      driver, or for one Transaction, after which its session state is reset. Only Transaction hides a switchover from
                      clients that stay connected.
                    enum:
                    - Transaction
                    - Session
                    type: string
                  parameters:
                    additionalProperties:
                      description: ParameterValue is a string, a number or a boolean,
                        such as 8MB, 1.1 or on.
                      maxItems: 0
                      maxLength: 2048
                      maxProperties: 0
                      x-kubernetes-preserve-unknown-fields: true
                    description: |-
                      Parameters are PgBouncer's timeouts and pool settings, such as query_wait_timeout or min_pool_size. Times are in
                      seconds. Settings that Howdah depends on are refused.
                    maxProperties: 256
                    type: object
                  pod:
                    description: Pod customizes each pooler's pod.
                    properties:
                      annotations:
                        additionalProperties:
                          maxLength: 65536
                          type: string
                        description: Annotations are added to the pod. Howdah's own
                          take precedence.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: must not choose an AppArmor profile, which would
                            reach beyond the namespace
                          rule: self.all(key, !key.startsWith('container.apparmor.security.beta.kubernetes.io/'))
                      imagePullSecrets:
                        description: ImagePullSecrets are used to pull Howdah's image.
                        items:
                          properties:
                            name:
                              default: ""
                              maxLength: 4096
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      labels:
                        additionalProperties:
                          maxLength: 63
                          type: string
                        description: Labels are added to the pod. Howdah's own take
                          precedence.
                        maxProperties: 64
                        type: object
                      nodeSelector:
                        additionalProperties:
                          maxLength: 63
                          type: string
                        description: NodeSelector confines the pods to nodes with
                          these labels.
                        maxProperties: 64
                        type: object
                      priorityClassName:
                        description: PriorityClassName is the pods' priority class.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: must not be one of Kubernetes' own classes, which
                            would reach beyond the namespace
                          rule: '!self.startsWith(''system-'')'
                      serviceAccountName:
                        description: |-
                          ServiceAccountName replaces the default, which is the name of the poolers' Service followed by .pods. Howdah creates
                          the account if this is that Service's name followed by -howdah-pods. Any other must exist, and list PGCluster/NAME
                          or PGDatabase/NAME in its annotation howdah.dev/usable-by.
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                        type: string
                      tolerations:
                        description: Tolerations let the pods run on tainted nodes.
                        items:
                          properties:
                            effect:
                              maxLength: 4096
                              type: string
                            key:
                              maxLength: 4096
                              type: string
                            operator:
                              maxLength: 4096
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              maxLength: 4096
                              type: string
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  replicas:
                    default: 2
                    description: Replicas is the number of pooler pods.
                    format: int32
                    maximum: 16
                    minimum: 1
                    type: integer
                  resources:
                    description: Resources of each pooler's container.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 64
                          pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: Limits are the most that the container may use.
                        maxProperties: 8
                        type: object
                        x-kubernetes-validations:
                        - message: must hold quantities, such as 100m or 512Mi
                          rule: self.all(k, type(self[k]) == int || isQuantity(self[k]))
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 64
                          pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: Requests are the resources that the scheduler
                          reserves for the container.
                        maxProperties: 8
                        type: object
                        x-kubernetes-validations:
                        - message: must hold quantities, such as 100m or 512Mi
                          rule: self.all(k, type(self[k]) == int || isQuantity(self[k]))
                    type: object
                  serverConnections:
                    default: 20
                    description: |-
                      ServerConnections is the maximum number of connections that each pod opens to one database. Further clients wait.
                      It is lowered if all pods together would exceed a connectionLimit.
                    format: int32
                    maximum: 10000
                    minimum: 1
                    type: integer
                type: object
              poolers:
                description: Poolers are further sets of PgBouncer pods, each with
                  a Service named CLUSTER-pooler-NAME.
                items:
                  description: NamedPooler is one of several sets of PgBouncer pods
                    on a cluster.
                  properties:
                    clientConnections:
                      default: 1000
                      description: ClientConnections is the maximum number of clients
                        that each pod accepts.
                      format: int32
                      maximum: 50000
                      minimum: 1
                      type: integer
                    expose:
                      description: Expose customizes the poolers' Service.
                      properties:
                        annotations:
                          additionalProperties:
                            maxLength: 65536
                            type: string
                          description: Annotations of the Service.
                          maxProperties: 64
                          type: object
                        loadBalancerSourceRanges:
                          description: LoadBalancerSourceRanges are the only networks
                            that the load balancer admits. The default is all.
                          items:
                            format: cidr
                            maxItems: 0
                            maxLength: 49
                            minItems: 1
                            type: string
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                        type:
                          description: Type of the Service. The default is ClusterIP.
                          enum:
                          - ClusterIP
                          - NodePort
                          - LoadBalancer
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .loadBalancerSourceRanges
                        message: needs type LoadBalancer
                        rule: '!has(self.loadBalancerSourceRanges) || size(self.loadBalancerSourceRanges)
                          == 0 || (has(self.type) && self.type == ''LoadBalancer'')'
                    mode:
                      default: Session
                      description: |-
                        Mode says how long a client keeps a connection to the server: for its whole Session, which works with every
                        driver, or for one Transaction, after which its session state is reset. Only Transaction hides a switchover from
                        clients that stay connected.
                      enum:
                      - Transaction
                      - Session
                      type: string
                    name:
                      description: Name of the set, which ends the name of its Service.
                        It has only lower-case letters and digits.
                      maxLength: 16
                      pattern: ^[a-z][a-z0-9]*$
                      type: string
                      x-kubernetes-validations:
                      - message: must not be pods, which names another Service
                        rule: self != 'pods'
                    parameters:
                      additionalProperties:
                        description: ParameterValue is a string, a number or a boolean,
                          such as 8MB, 1.1 or on.
                        maxItems: 0
                        maxLength: 2048
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: |-
                        Parameters are PgBouncer's timeouts and pool settings, such as query_wait_timeout or min_pool_size. Times are in
                        seconds. Settings that Howdah depends on are refused.
                      maxProperties: 256
                      type: object
                    pod:
                      description: Pod customizes each pooler's pod.
                      properties:
                        annotations:
                          additionalProperties:
                            maxLength: 65536
                            type: string
                          description: Annotations are added to the pod. Howdah's
                            own take precedence.
                          maxProperties: 64
                          type: object
                          x-kubernetes-validations:
                          - message: must not choose an AppArmor profile, which would
                              reach beyond the namespace
                            rule: self.all(key, !key.startsWith('container.apparmor.security.beta.kubernetes.io/'))
                        imagePullSecrets:
                          description: ImagePullSecrets are used to pull Howdah's
                            image.
                          items:
                            properties:
                              name:
                                default: ""
                                maxLength: 4096
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        labels:
                          additionalProperties:
                            maxLength: 63
                            type: string
                          description: Labels are added to the pod. Howdah's own take
                            precedence.
                          maxProperties: 64
                          type: object
                        nodeSelector:
                          additionalProperties:
                            maxLength: 63
                            type: string
                          description: NodeSelector confines the pods to nodes with
                            these labels.
                          maxProperties: 64
                          type: object
                        priorityClassName:
                          description: PriorityClassName is the pods' priority class.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: must not be one of Kubernetes' own classes, which
                              would reach beyond the namespace
                            rule: '!self.startsWith(''system-'')'
                        serviceAccountName:
                          description: |-
                            ServiceAccountName replaces the default, which is the name of the poolers' Service followed by .pods. Howdah creates
                            the account if this is that Service's name followed by -howdah-pods. Any other must exist, and list PGCluster/NAME
                            or PGDatabase/NAME in its annotation howdah.dev/usable-by.
                          maxLength: 253
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                          type: string
                        tolerations:
                          description: Tolerations let the pods run on tainted nodes.
                          items:
                            properties:
                              effect:
                                maxLength: 4096
                                type: string
                              key:
                                maxLength: 4096
                                type: string
                              operator:
                                maxLength: 4096
                                type: string
                              tolerationSeconds:
                                format: int64
                                type: integer
                              value:
                                maxLength: 4096
                                type: string
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    replicas:
                      default: 2
                      description: Replicas is the number of pooler pods.
                      format: int32
                      maximum: 16
                      minimum: 1
                      type: integer
                    resources:
                      description: Resources of each pooler's container.
                      properties:
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                            x-kubernetes-int-or-string: true
                          description: Limits are the most that the container may
                            use.
                          maxProperties: 8
                          type: object
                          x-kubernetes-validations:
                          - message: must hold quantities, such as 100m or 512Mi
                            rule: self.all(k, type(self[k]) == int || isQuantity(self[k]))
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                            x-kubernetes-int-or-string: true
                          description: Requests are the resources that the scheduler
                            reserves for the container.
                          maxProperties: 8
                          type: object
                          x-kubernetes-validations:
                          - message: must hold quantities, such as 100m or 512Mi
                            rule: self.all(k, type(self[k]) == int || isQuantity(self[k]))
                      type: object
                    serverConnections:
                      default: 20
                      description: |-
                        ServerConnections is the maximum number of connections that each pod opens to one database. Further clients wait.
                        It is lowered if all pods together would exceed a connectionLimit.
                      format: int32
                      maximum: 10000
                      minimum: 1
                      type: integer
                    target:
                      default: Primary
                      description: Target says which members the poolers connect to.
                      enum:
                      - Primary
                      - Standbys
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              racks:
                description: |-
                  Racks are groups of members that are scheduled alike, usually one for each zone. Members are assigned to them
                  round-robin. The default is one rack, named main, in no particular zone.
                items:
                  description: Rack is a group of members that are scheduled alike.
                  properties:
                    affinity:
                      description: Affinity is as in a pod. Its podAntiAffinity replaces
                        the default, which prefers separate nodes and zones.
                      properties:
                        nodeAffinity:
                          properties:
                            preferredDuringSchedulingIgnoredDuringExecution:
                              items:
                                properties:
                                  preference:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              maxLength: 4096
                                              type: string
                                            operator:
                                              maxLength: 4096
                                              type: string
                                            values:
                                              items:
                                                maxLength: 4096
                                                type: string
                                              maxItems: 256
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchFields:
                                        items:
                                          properties:
                                            key:
                                              maxLength: 4096
                                              type: string
                                            operator:
                                              maxLength: 4096
                                              type: string
                                            values:
                                              items:
                                                maxLength: 4096
                                                type: string
                                              maxItems: 256
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  weight:
                                    format: int32
                                    maximum: 2147483647
                                    minimum: -2147483648
                                    type: integer
                                required:
                                - preference
                                - weight
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                            requiredDuringSchedulingIgnoredDuringExecution:
                              properties:
                                nodeSelectorTerms:
                                  items:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              maxLength: 4096
                                              type: string
                                            operator:
                                              maxLength: 4096
                                              type: string
                                            values:
                                              items:
                                                maxLength: 4096
                                                type: string
                                              maxItems: 256
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchFields:
                                        items:
                                          properties:
                                            key:
                                              maxLength: 4096
                                              type: string
                                            operator:
                                              maxLength: 4096
                                              type: string
                                            values:
                                              items:
                                                maxLength: 4096
                                                type: string
                                              maxItems: 256
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - nodeSelectorTerms
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        podAffinity:
                          properties:
                            preferredDuringSchedulingIgnoredDuringExecution:
                              items:
                                properties:
                                  podAffinityTerm:
                                    properties:
                                      labelSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  maxLength: 4096
                                                  type: string
                                                operator:
                                                  maxLength: 4096
                                                  type: string
                                                values:
                                                  items:
                                                    maxLength: 4096
                                                    type: string
                                                  maxItems: 256
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          matchLabels:
                                            additionalProperties:
                                              maxLength: 63
                                              type: string
                                            maxProperties: 64
                                            type: object
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      matchLabelKeys:
                                        items:
                                          maxLength: 4096
                                          type: string
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      mismatchLabelKeys:
                                        items:
                                          maxLength: 4096
                                          type: string
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      namespaceSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  maxLength: 4096
                                                  type: string
                                                operator:
                                                  maxLength: 4096
                                                  type: string
                                                values:
                                                  items:
                                                    maxLength: 4096
                                                    type: string
                                                  maxItems: 256
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          matchLabels:
                                            additionalProperties:
                                              maxLength: 63
                                              type: string
                                            maxProperties: 64
                                            type: object
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      namespaces:
                                        items:
                                          maxLength: 4096
                                          type: string
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      topologyKey:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - topologyKey
                                    type: object
                                  weight:
                                    format: int32
                                    maximum: 2147483647
                                    minimum: -2147483648
                                    type: integer
                                required:
                                - podAffinityTerm
                                - weight
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                            requiredDuringSchedulingIgnoredDuringExecution:
                              items:
                                properties:
                                  labelSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              maxLength: 4096
                                              type: string
                                            operator:
                                              maxLength: 4096
                                              type: string
                                            values:
                                              items:
                                                maxLength: 4096
                                                type: string
                                              maxItems: 256
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          maxLength: 63
                                          type: string
                                        maxProperties: 64
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  matchLabelKeys:
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  mismatchLabelKeys:
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  namespaceSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              maxLength: 4096
                                              type: string
                                            operator:
                                              maxLength: 4096
                                              type: string
                                            values:
                                              items:
                                                maxLength: 4096
                                                type: string
                                              maxItems: 256
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          maxLength: 63
                                          type: string
                                        maxProperties: 64
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  namespaces:
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  topologyKey:
                                    maxLength: 4096
                                    type: string
                                required:
                                - topologyKey
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        podAntiAffinity:
                          properties:
                            preferredDuringSchedulingIgnoredDuringExecution:
                              items:
                                properties:
                                  podAffinityTerm:
                                    properties:
                                      labelSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  maxLength: 4096
                                                  type: string
                                                operator:
                                                  maxLength: 4096
                                                  type: string
                                                values:
                                                  items:
                                                    maxLength: 4096
                                                    type: string
                                                  maxItems: 256
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          matchLabels:
                                            additionalProperties:
                                              maxLength: 63
                                              type: string
                                            maxProperties: 64
                                            type: object
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      matchLabelKeys:
                                        items:
                                          maxLength: 4096
                                          type: string
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      mismatchLabelKeys:
                                        items:
                                          maxLength: 4096
                                          type: string
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      namespaceSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  maxLength: 4096
                                                  type: string
                                                operator:
                                                  maxLength: 4096
                                                  type: string
                                                values:
                                                  items:
                                                    maxLength: 4096
                                                    type: string
                                                  maxItems: 256
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          matchLabels:
                                            additionalProperties:
                                              maxLength: 63
                                              type: string
                                            maxProperties: 64
                                            type: object
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      namespaces:
                                        items:
                                          maxLength: 4096
                                          type: string
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      topologyKey:
                                        maxLength: 4096
                                        type: string
                                    required:
                                    - topologyKey
                                    type: object
                                  weight:
                                    format: int32
                                    maximum: 2147483647
                                    minimum: -2147483648
                                    type: integer
                                required:
                                - podAffinityTerm
                                - weight
                                type: object
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                            requiredDuringSchedulingIgnoredDuringExecution:
                              items:
                                properties:
                                  labelSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              maxLength: 4096
                                              type: string
                                            operator:
                                              maxLength: 4096
                                              type: string
                                            values:
                                              items:
                                                maxLength: 4096
                                                type: string
                                              maxItems: 256
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          maxLength: 63
                                          type: string
                                        maxProperties: 64
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  matchLabelKeys:
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  mismatchLabelKeys:
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  namespaceSelector:
                                    properties:
                                      matchExpressions:
                                        items:
                                          properties:
                                            key:
                                              maxLength: 4096
                                              type: string
                                            operator:
                                              maxLength: 4096
                                              type: string
                                            values:
                                              items:
                                                maxLength: 4096
                                                type: string
                                              maxItems: 256
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          maxLength: 63
                                          type: string
                                        maxProperties: 64
                                        type: object
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  namespaces:
                                    items:
                                      maxLength: 4096
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  topologyKey:
                                    maxLength: 4096
                                    type: string
                                required:
                                - topologyKey
                                type: object
                                x-kubernetes-validations:
                                - message: must not keep other namespaces' pods off
                                    a node, which would reach beyond the namespace
                                  rule: '!has(self.namespaces) && !has(self.namespaceSelector)'
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                      type: object
                    name:
                      description: Name of the rack, which becomes part of its members'
                        names. It has only lower-case letters and digits.
                      maxLength: 32
                      pattern: ^[a-z0-9]+$
                      type: string
                      x-kubernetes-validations:
                      - message: must not be pooler or dbpool, which name the poolers'
                          StatefulSets
                        rule: self != 'pooler' && self != 'dbpool'
                    nodeSelector:
                      additionalProperties:
                        maxLength: 63
                        type: string
                      description: NodeSelector holds labels that a node must have.
                      maxProperties: 32
                      type: object
                    tolerations:
                      description: Tolerations are as in a pod.
                      items:
                        properties:
                          effect:
                            maxLength: 4096
                            type: string
                          key:
                            maxLength: 4096
                            type: string
                          operator:
                            maxLength: 4096
                            type: string
                          tolerationSeconds:
                            format: int64
                            type: integer
                          value:
                            maxLength: 4096
                            type: string
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    topologySpreadConstraints:
                      description: |-
                        TopologySpreadConstraints are as in a pod. A constraint without a labelSelector counts the cluster's pods of the
                        same kind.
                      items:
                        properties:
                          labelSelector:
                            properties:
                              matchExpressions:
                                items:
                                  properties:
                                    key:
                                      maxLength: 4096
                                      type: string
                                    operator:
                                      maxLength: 4096
                                      type: string
                                    values:
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 256
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required:
                                  - key
                                  - operator
                                  type: object
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: atomic
                              matchLabels:
                                additionalProperties:
                                  maxLength: 63
                                  type: string
                                maxProperties: 64
                                type: object
                            type: object
                            x-kubernetes-map-type: atomic
                          matchLabelKeys:
                            items:
                              maxLength: 4096
                              type: string
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                          maxSkew:
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          minDomains:
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          nodeAffinityPolicy:
                            maxLength: 4096
                            type: string
                          nodeTaintsPolicy:
                            maxLength: 4096
                            type: string
                          topologyKey:
                            maxLength: 4096
                            type: string
                          whenUnsatisfiable:
                            maxLength: 4096
                            type: string
                        required:
                        - maxSkew
                        - topologyKey
                        - whenUnsatisfiable
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    zone:
                      description: Zone confines the rack's members to nodes with
                        this value of the label topology.kubernetes.io/zone.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 9
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              resources:
                description: Resources of each member's PostgreSQL container.
                properties:
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      maxLength: 64
                      pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                    description: Limits are the most that the container may use.
                    maxProperties: 8
                    type: object
                    x-kubernetes-validations:
                    - message: must hold quantities, such as 100m or 512Mi
                      rule: self.all(k, type(self[k]) == int || isQuantity(self[k]))
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      maxLength: 64
                      pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                    description: Requests are the resources that the scheduler reserves
                      for the container.
                    maxProperties: 8
                    type: object
                    x-kubernetes-validations:
                    - message: must hold quantities, such as 100m or 512Mi
                      rule: self.all(k, type(self[k]) == int || isQuantity(self[k]))
                type: object
              roles:
                description: Roles are created, and kept as they are listed here.
                  A role that is removed from the list is not dropped.
                items:
                  description: |-
                    Role is a PostgreSQL role. Attributes and memberships that it is given in any other way, such as with SQL, are
                    revoked.
                  properties:
                    authentication:
                      description: |-
                        Authentication says how the role proves who it is. With Certificate, its Secret holds a client certificate, and no
                        password logs it in. The default is Password.
                      enum:
                      - Password
                      - Certificate
                      type: string
                    bypassRowSecurity:
                      description: BypassRowSecurity exempts the role from row security
                        policies.
                      type: boolean
                    connectionLimit:
                      description: ConnectionLimit is the most sessions that the role
                        may have on one member. The default, -1, is no limit.
                      format: int32
                      maximum: 2147483647
                      minimum: -1
                      type: integer
                    createDatabase:
                      description: CreateDatabase lets the role create databases.
                      type: boolean
                    createRole:
                      description: CreateRole lets the role create and change other
                        roles.
                      type: boolean
                    inherit:
                      description: Inherit gives the role the privileges of those
                        in memberOf without SET ROLE. The default is true.
                      type: boolean
                    login:
                      description: Login lets the role log in, with a password. The
                        default is true.
                      type: boolean
                    memberOf:
                      description: MemberOf lists the roles that this one is a member
                        of, such as pg_monitor.
                      items:
                        description: RoleName is the exact name of a PostgreSQL role,
                          without quotes.
                        maxLength: 63
                        minLength: 1
                        pattern: ^[^\x00]*$
                        type: string
                        x-kubernetes-validations:
                        - message: must have 63 bytes at most
                          rule: size(bytes(self)) <= 63
                        - message: postgres and names that start with howdah_ are
                            Howdah's own
                          rule: self != 'postgres' && !self.startsWith('howdah_')
                        - message: PostgreSQL reserves this name
                          rule: self != 'public' && self != 'none'
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                    name:
                      description: Name of the role.
                      maxLength: 63
                      minLength: 1
                      pattern: ^[^\x00]*$
                      type: string
                      x-kubernetes-validations:
                      - message: must have 63 bytes at most
                        rule: size(bytes(self)) <= 63
                      - message: postgres and names that start with howdah_ are Howdah's
                          own
                        rule: self != 'postgres' && !self.startsWith('howdah_')
                      - message: PostgreSQL reserves this name
                        rule: self != 'public' && self != 'none'
                    parameters:
                      additionalProperties:
                        description: ParameterValue is a string, a number or a boolean,
                          such as 8MB, 1.1 or on.
                        maxItems: 0
                        maxLength: 2048
                        maxProperties: 0
                        x-kubernetes-preserve-unknown-fields: true
                      description: Parameters apply to every new session of the role.
                        A parameter that is removed from the list is reset.
                      maxProperties: 256
                      type: object
                    passwordSecretName:
                      description: |-
                        PasswordSecretName names a Secret in this namespace whose key password holds the role's password. Without it
                        a password is generated.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                    replication:
                      description: Replication lets the role use replication slots,
                        as tools for change data capture do.
                      type: boolean
                    secretAliases:
                      description: |-
                        SecretAliases are further Secrets with the role's credentials. While another Secret has such a name, Howdah waits
                        for it. If passwordSecretName is one of them, the password outlasts that other Secret.
                      items:
                        description: SecretAlias is a further Secret with a role's
                          credentials.
                        properties:
                          name:
                            description: Name of the Secret. If it is that of the
                              role's own Secret, that one waits for its name, and
                              gets these keys too.
                            maxLength: 253
                            minLength: 1
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                            type: string
                          templates:
                            additionalProperties:
                              description: |-
                                SecretTemplate is text with the placeholders $(host), $(port), $(user), $(password) and $(database), and $(ro-host),
                                $(pooler-host), $(pooler-host-NAME) and $(direct-host) if the Secret has those keys. $(password|uri) escapes the value
                                for a URI, and the other escapings are pgpass, npgsql and json. $$ is a dollar sign.
                              maxLength: 2048
                              type: string
                            description: Templates are the Secret's keys, which may
                              have any names. They can also use $(namespace) and $(cluster-domain).
                            maxProperties: 16
                            minProperties: 1
                            type: object
                        required:
                        - name
                        - templates
                        type: object
                      maxItems: 4
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    secretMetadata:
                      description: SecretMetadata is added to that Secret, and to
                        its aliases.
                      properties:
                        annotations:
                          additionalProperties:
                            maxLength: 65536
                            type: string
                          description: Annotations of the Secret.
                          maxProperties: 32
                          type: object
                        labels:
                          additionalProperties:
                            maxLength: 63
                            type: string
                          description: Labels of the Secret.
                          maxProperties: 32
                          type: object
                      type: object
                    secretName:
                      description: SecretName names the Secret that Howdah creates
                        with the role's credentials. The default is CLUSTER-ROLE.
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                    secretTemplates:
                      additionalProperties:
                        description: |-
                          SecretTemplate is text with the placeholders $(host), $(port), $(user), $(password) and $(database), and $(ro-host),
                          $(pooler-host), $(pooler-host-NAME) and $(direct-host) if the Secret has those keys. $(password|uri) escapes the value
                          for a URI, and the other escapings are pgpass, npgsql and json. $$ is a dollar sign.
                        maxLength: 2048
                        type: string
                      description: SecretTemplates add keys to that Secret.
                      maxProperties: 16
                      type: object
                    superuser:
                      description: Superuser lets the role bypass all permission checks.
                      type: boolean
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .name
                    message: PostgreSQL reserves names that start with pg_
                    rule: '!self.name.startsWith(''pg_'')'
                  - fieldPath: .login
                    message: a role that cannot log in has no password and no Secret
                    rule: '!has(self.login) || self.login || !(has(self.passwordSecretName)
                      || has(self.secretName) || has(self.secretMetadata) || has(self.secretAliases))'
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              serviceAccount:
                description: ServiceAccount customizes the ServiceAccount that the
                  members run under.
                properties:
                  annotations:
                    additionalProperties:
                      maxLength: 65536
                      type: string
                    description: |-
                      Annotations are added to the accounts that Howdah creates for the members, for example for workload identity. An
                      edit restarts no member.
                    maxProperties: 64
                    type: object
                  name:
                    description: |-
                      Name replaces the default, which is the cluster's name followed by .agent. Howdah creates the account if this is the
                      cluster's name followed by -howdah-pods. Any other must exist, and list PGCluster/NAME in its annotation
                      howdah.dev/usable-by. An edit restarts the members one at a time.
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                    type: string
                type: object
              standby:
                description: |-
                  Standby makes the cluster a read-only replica of another server or of a WAL archive. Removing it promotes the
                  cluster, which cannot be undone.
                properties:
                  archive:
                    description: Archive is the WAL archive of another PGCluster.
                    properties:
                      cluster:
                        description: Cluster is the name of the source cluster.
                        maxLength: 63
                        pattern: ^[a-z][-a-z0-9]*$
                        type: string
                      id:
                        description: |-
                          ID chooses among the archives of several clusters that have had that name. It is the source's
                          status.backup.archive.
                        maxLength: 128
                        pattern: ^([A-Za-z0-9][-A-Za-z0-9_]*)?$
                        type: string
                      namespace:
                        description: Namespace is the namespace of the source cluster.
                          The default is this cluster's namespace.
                        maxLength: 63
                        pattern: ^([a-z0-9][-a-z0-9]*)?$
                        type: string
                      repository:
                        description: Repository is the source's spec.backup.repository.
                          Its Secrets are read from this cluster's namespace.
                        properties:
                          azure:
                            description: Azure is a container of Azure Blob Storage.
                            properties:
                              account:
                                description: Account is the storage account's name.
                                maxLength: 24
                                pattern: ^[a-z0-9]+$
                                type: string
                              container:
                                description: Container is the name of an existing
                                  container.
                                maxLength: 222
                                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                type: string
                              endpoint:
                                description: |-
                                  Endpoint is the DNS suffix of another Azure cloud, such as blob.core.usgovcloudapi.net, or the URL of a server
                                  that expects the account's name in the path.
                                maxLength: 300
                                pattern: ^\S*$
                                type: string
                              identity:
                                description: |-
                                  Identity is used if there is no secretName. Pod, the default, is Microsoft Entra Workload ID. Node is the
                                  virtual machine's managed identity.
                                enum:
                                - Pod
                                - Node
                                type: string
                              path:
                                description: Path is a prefix in the container.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  accountKey:
                                    description: AccountKey defaults to accountKey.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  caCertificate:
                                    description: CACertificate defaults to ca.crt.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  sasToken:
                                    description: SASToken defaults to sasToken.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with accountKey or sasToken and, if needed, ca.crt. Without it,
                                  identity applies.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - account
                            - container
                            type: object
                          encryption:
                            description: Encryption encrypts all files before they
                              leave the pod.
                            properties:
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  passphrase:
                                    description: Passphrase defaults to passphrase.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with the key passphrase. Keep a copy elsewhere, because nothing can
                                  be restored without it.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - secretName
                            type: object
                          gcs:
                            description: GCS is a bucket of Google Cloud Storage.
                            properties:
                              bucket:
                                description: Bucket is the name of an existing bucket.
                                maxLength: 222
                                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                type: string
                              endpoint:
                                description: Endpoint is the server's URL, as for
                                  Private Service Connect. The default is https://storage.googleapis.com.
                                maxLength: 300
                                pattern: ^\S*$
                                type: string
                              path:
                                description: Path is a prefix in the bucket.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  serviceAccountKey:
                                    description: ServiceAccountKey defaults to key.json.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with a service account's key.json. Without it, the pods' workload
                                  identity is used.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                                type: string
                            required:
                            - bucket
                            type: object
                          s3:
                            description: S3 is a bucket in Amazon S3, or on a compatible
                              server.
                            properties:
                              addressingStyle:
                                description: |-
                                  AddressingStyle says whether the bucket's name goes in the URL's path or in its host name. The default is Path
                                  if an endpoint is given or the name has a dot, and otherwise VirtualHost.
                                enum:
                                - Path
                                - VirtualHost
                                type: string
                              bucket:
                                description: Bucket is the name of an existing bucket.
                                maxLength: 222
                                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                type: string
                              endpoint:
                                description: |-
                                  Endpoint is the server's URL, such as https://s3.example.com:9000. With http://, nothing is encrypted in transit.
                                  The default is Amazon's endpoint for the region.
                                maxLength: 300
                                pattern: ^\S*$
                                type: string
                              identity:
                                description: |-
                                  Identity is used if there is no secretName. Pod, the default, is IRSA or EKS Pod Identity. Node is the EC2
                                  instance's role.
                                enum:
                                - Pod
                                - Node
                                type: string
                              kmsKeyID:
                                description: KMSKeyID is the ID, ARN or alias of the
                                  key with which the server encrypts each object (SSE-KMS).
                                maxLength: 2048
                                pattern: ^[!-~]*$
                                type: string
                              path:
                                description: Path is a prefix in the bucket.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                              region:
                                description: Region of the bucket. The default is
                                  us-east-1.
                                maxLength: 64
                                pattern: ^[-A-Za-z0-9_]*$
                                type: string
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  accessKeyID:
                                    description: AccessKeyID defaults to accessKeyID.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  caCertificate:
                                    description: CACertificate defaults to ca.crt.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  secretAccessKey:
                                    description: SecretAccessKey defaults to secretAccessKey.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  sessionToken:
                                    description: SessionToken defaults to sessionToken.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with accessKeyID, secretAccessKey and, if needed, sessionToken and
                                  ca.crt. Without it, identity applies.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                                type: string
                            required:
                            - bucket
                            type: object
                          volume:
                            description: Volume is a directory on a volume that all
                              members mount.
                            properties:
                              claimName:
                                description: |-
                                  ClaimName names a PersistentVolumeClaim in this namespace, which Howdah neither creates nor deletes. With more
                                  than one member, it must be ReadWriteMany.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              path:
                                description: Path is a directory on the volume.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                            required:
                            - claimName
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: must have exactly one of s3, gcs, azure and volume
                          rule: '[has(self.s3), has(self.gcs), has(self.azure), has(self.volume)].exists_one(given,
                            given)'
                      secondRepository:
                        description: SecondRepository is the source's spec.backup.second.repository.
                          The restore uses whichever reaches the target.
                        properties:
                          azure:
                            description: Azure is a container of Azure Blob Storage.
                            properties:
                              account:
                                description: Account is the storage account's name.
                                maxLength: 24
                                pattern: ^[a-z0-9]+$
                                type: string
                              container:
                                description: Container is the name of an existing
                                  container.
                                maxLength: 222
                                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                type: string
                              endpoint:
                                description: |-
                                  Endpoint is the DNS suffix of another Azure cloud, such as blob.core.usgovcloudapi.net, or the URL of a server
                                  that expects the account's name in the path.
                                maxLength: 300
                                pattern: ^\S*$
                                type: string
                              identity:
                                description: |-
                                  Identity is used if there is no secretName. Pod, the default, is Microsoft Entra Workload ID. Node is the
                                  virtual machine's managed identity.
                                enum:
                                - Pod
                                - Node
                                type: string
                              path:
                                description: Path is a prefix in the container.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  accountKey:
                                    description: AccountKey defaults to accountKey.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  caCertificate:
                                    description: CACertificate defaults to ca.crt.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  sasToken:
                                    description: SASToken defaults to sasToken.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with accountKey or sasToken and, if needed, ca.crt. Without it,
                                  identity applies.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - account
                            - container
                            type: object
                          encryption:
                            description: Encryption encrypts all files before they
                              leave the pod.
                            properties:
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  passphrase:
                                    description: Passphrase defaults to passphrase.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with the key passphrase. Keep a copy elsewhere, because nothing can
                                  be restored without it.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - secretName
                            type: object
                          gcs:
                            description: GCS is a bucket of Google Cloud Storage.
                            properties:
                              bucket:
                                description: Bucket is the name of an existing bucket.
                                maxLength: 222
                                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                type: string
                              endpoint:
                                description: Endpoint is the server's URL, as for
                                  Private Service Connect. The default is https://storage.googleapis.com.
                                maxLength: 300
                                pattern: ^\S*$
                                type: string
                              path:
                                description: Path is a prefix in the bucket.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  serviceAccountKey:
                                    description: ServiceAccountKey defaults to key.json.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with a service account's key.json. Without it, the pods' workload
                                  identity is used.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                                type: string
                            required:
                            - bucket
                            type: object
                          s3:
                            description: S3 is a bucket in Amazon S3, or on a compatible
                              server.
                            properties:
                              addressingStyle:
                                description: |-
                                  AddressingStyle says whether the bucket's name goes in the URL's path or in its host name. The default is Path
                                  if an endpoint is given or the name has a dot, and otherwise VirtualHost.
                                enum:
                                - Path
                                - VirtualHost
                                type: string
                              bucket:
                                description: Bucket is the name of an existing bucket.
                                maxLength: 222
                                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                                type: string
                              endpoint:
                                description: |-
                                  Endpoint is the server's URL, such as https://s3.example.com:9000. With http://, nothing is encrypted in transit.
                                  The default is Amazon's endpoint for the region.
                                maxLength: 300
                                pattern: ^\S*$
                                type: string
                              identity:
                                description: |-
                                  Identity is used if there is no secretName. Pod, the default, is IRSA or EKS Pod Identity. Node is the EC2
                                  instance's role.
                                enum:
                                - Pod
                                - Node
                                type: string
                              kmsKeyID:
                                description: KMSKeyID is the ID, ARN or alias of the
                                  key with which the server encrypts each object (SSE-KMS).
                                maxLength: 2048
                                pattern: ^[!-~]*$
                                type: string
                              path:
                                description: Path is a prefix in the bucket.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                              region:
                                description: Region of the bucket. The default is
                                  us-east-1.
                                maxLength: 64
                                pattern: ^[-A-Za-z0-9_]*$
                                type: string
                              secretKeys:
                                description: SecretKeys gives the Secret's keys other
                                  names.
                                properties:
                                  accessKeyID:
                                    description: AccessKeyID defaults to accessKeyID.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  caCertificate:
                                    description: CACertificate defaults to ca.crt.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  secretAccessKey:
                                    description: SecretAccessKey defaults to secretAccessKey.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                  sessionToken:
                                    description: SessionToken defaults to sessionToken.
                                    maxLength: 253
                                    pattern: ^[-._A-Za-z0-9]*$
                                    type: string
                                type: object
                              secretName:
                                description: |-
                                  SecretName names a Secret in this namespace with accessKeyID, secretAccessKey and, if needed, sessionToken and
                                  ca.crt. Without it, identity applies.
                                maxLength: 253
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                                type: string
                            required:
                            - bucket
                            type: object
                          volume:
                            description: Volume is a directory on a volume that all
                              members mount.
                            properties:
                              claimName:
                                description: |-
                                  ClaimName names a PersistentVolumeClaim in this namespace, which Howdah neither creates nor deletes. With more
                                  than one member, it must be ReadWriteMany.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              path:
                                description: Path is a directory on the volume.
                                maxLength: 256
                                pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*/?)*$
                                type: string
                            required:
                            - claimName
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: must have exactly one of s3, gcs, azure and volume
                          rule: '[has(self.s3), has(self.gcs), has(self.azure), has(self.volume)].exists_one(given,
                            given)'
                    required:
                    - cluster
                    - repository
                    type: object
                  server:
                    description: Server is any running PostgreSQL server of the same
                      major version.
                    properties:
                      caSecretName:
                        description: CASecretName names a Secret in this namespace
                          whose ca.crt is used instead of the one in SecretName.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      host:
                        description: Host is a name or an address that leads to the
                          source's primary, also after a failover there.
                        maxLength: 253
                        pattern: ^[A-Za-z0-9:]([-A-Za-z0-9_.:]*)$
                        type: string
                      minimumSecurity:
                        description: |-
                          MinimumSecurity is what the server must offer if there is no ca.crt. Verified, the default, requires TLS and
                          proof that the server knows the password, by SCRAM with channel binding. Encrypted requires TLS, but does not
                          verify the server. Plaintext uses TLS only if the server offers it.
                        enum:
                        - Verified
                        - Encrypted
                        - Plaintext
                        type: string
                      port:
                        description: Port of the server. The default is 5432.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      secretName:
                        description: |-
                          SecretName names a Secret in this namespace with the username and password of a role that may replicate. If it
                          has ca.crt, the server must have a certificate for Host from that CA. A client certificate in tls.crt and tls.key
                          can replace the password, and its common name can replace the username.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      slotName:
                        description: |-
                          SlotName names a replication slot at the source, which keeps WAL there until this cluster has received it. The
                          slot is created if it is missing, and is dropped at promotion.
                        maxLength: 63
                        pattern: ^[a-z0-9_]*$
                        type: string
                        x-kubernetes-validations:
                        - message: names that start with howdah_ are Howdah's own
                          rule: '!self.startsWith(''howdah_'')'
                    required:
                    - host
                    - secretName
                    type: object
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of server and archive
                  rule: has(self.server) != has(self.archive)
              storage:
                description: Storage describes each member's volumes.
                properties:
                  maxSize:
                    anyOf:
                    - type: integer
                    - type: string
                    description: MaxSize lets all volumes grow automatically, up to
                      this size, whenever one of them is 80% full.
                    maxLength: 24
                    pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must have a unit, such as 100Gi
                      rule: type(self) == string && self.matches('^[0-9]+([.][0-9]+)?([KMGTPE]i|[kmMGTPE])?$')
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Size of the volume, with a unit, such as 10Gi. Raising
                      it grows the volumes. They never shrink.
                    maxLength: 24
                    pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be 64Mi or more, with a unit, such as 10Gi
                      rule: type(self) == string && self.matches('^[0-9]+([.][0-9]+)?([KMGTPE]i|[kmMGTPE])?$')
                        && !quantity(self).isLessThan(quantity('64Mi'))
                  storageClassName:
                    description: StorageClassName is the StorageClass of the volume.
                      The default is the Kubernetes cluster's default class.
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                    type: string
                  wal:
                    description: |-
                      WAL gives each member a second volume, for pg_wal. Adding it restarts the members one at a time, and each moves
                      its WAL there. It cannot be removed once a member has such a volume.
                    properties:
                      maxSize:
                        anyOf:
                        - type: integer
                        - type: string
                        description: MaxSize lets all volumes for WAL grow automatically,
                          up to this size, whenever one of them is 80% full.
                        maxLength: 24
                        pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must have a unit, such as 20Gi
                          rule: type(self) == string && self.matches('^[0-9]+([.][0-9]+)?([KMGTPE]i|[kmMGTPE])?$')
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Size of the volume, with a unit, such as 2Gi.
                          Raising it grows the volumes. They never shrink.
                        maxLength: 24
                        pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be 256Mi or more, with a unit, such as 2Gi
                          rule: type(self) == string && self.matches('^[0-9]+([.][0-9]+)?([KMGTPE]i|[kmMGTPE])?$')
                            && !quantity(self).isLessThan(quantity('256Mi'))
                      storageClassName:
                        description: StorageClassName is the StorageClass of the volume.
                          The default is that of the volume for data.
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                        type: string
                    required:
                    - size
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .maxSize
                      message: must not be less than size
                      rule: '!has(self.maxSize) || !isQuantity(string(self.maxSize))
                        || !isQuantity(string(self.size)) || !quantity(string(self.maxSize)).isLessThan(quantity(string(self.size)))'
                required:
                - size
                type: object
                x-kubernetes-validations:
                - fieldPath: .maxSize
                  message: must not be less than size
                  rule: '!has(self.maxSize) || !isQuantity(string(self.maxSize)) ||
                    !isQuantity(string(self.size)) || !quantity(string(self.maxSize)).isLessThan(quantity(string(self.size)))'
              superuser:
                description: Superuser lets the role postgres log in over the network,
                  with a password. Without it, postgres cannot.
                properties:
                  passwordSecretName:
                    description: |-
                      PasswordSecretName names a Secret in this namespace whose key password holds the password. Without it a password
                      is generated.
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                    type: string
                  secretAliases:
                    description: SecretAliases are further Secrets, as for a role.
                    items:
                      description: SecretAlias is a further Secret with a role's credentials.
                      properties:
                        name:
                          description: Name of the Secret. If it is that of the role's
                            own Secret, that one waits for its name, and gets these
                            keys too.
                          maxLength: 253
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                          type: string
                        templates:
                          additionalProperties:
                            description: |-
                              SecretTemplate is text with the placeholders $(host), $(port), $(user), $(password) and $(database), and $(ro-host),
                              $(pooler-host), $(pooler-host-NAME) and $(direct-host) if the Secret has those keys. $(password|uri) escapes the value
                              for a URI, and the other escapings are pgpass, npgsql and json. $$ is a dollar sign.
                            maxLength: 2048
                            type: string
                          description: Templates are the Secret's keys, which may
                            have any names. They can also use $(namespace) and $(cluster-domain).
                          maxProperties: 16
                          minProperties: 1
                          type: object
                      required:
                      - name
                      - templates
                      type: object
                    maxItems: 4
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  secretMetadata:
                    description: SecretMetadata is added to that Secret, and to its
                      aliases.
                    properties:
                      annotations:
                        additionalProperties:
                          maxLength: 65536
                          type: string
                        description: Annotations of the Secret.
                        maxProperties: 32
                        type: object
                      labels:
                        additionalProperties:
                          maxLength: 63
                          type: string
                        description: Labels of the Secret.
                        maxProperties: 32
                        type: object
                    type: object
                  secretName:
                    description: SecretName names the Secret that Howdah creates with
                      the credentials. The default is CLUSTER-postgres.
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                    type: string
                  secretTemplates:
                    additionalProperties:
                      description: |-
                        SecretTemplate is text with the placeholders $(host), $(port), $(user), $(password) and $(database), and $(ro-host),
                        $(pooler-host), $(pooler-host-NAME) and $(direct-host) if the Secret has those keys. $(password|uri) escapes the value
                        for a URI, and the other escapings are pgpass, npgsql and json. $$ is a dollar sign.
                      maxLength: 2048
                      type: string
                    description: SecretTemplates add keys to that Secret.
                    maxProperties: 16
                    type: object
                type: object
              tenants:
                description: Tenants says which namespaces may create a PGDatabase
                  on this cluster. The default is only this namespace.
                properties:
                  allowedExtensions:
                    description: |-
                      AllowedExtensions lists extensions that any tenant may ask for, although PostgreSQL does not mark them as
                      trusted. A superuser creates them, so list only those that give a tenant no access outside its database.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  namespaceSelector:
                    description: |-
                      NamespaceSelector admits the namespaces whose labels it matches, besides the cluster's own. An empty selector
                      admits all.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              maxLength: 4096
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              maxLength: 4096
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                maxLength: 4096
                                type: string
                              maxItems: 256
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        maxProperties: 64
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              timeZone:
                description: TimeZone is the time zone of every schedule in this spec,
                  such as Europe/Berlin. The default is UTC.
                maxLength: 64
                type: string
              tls:
                description: TLS says where PostgreSQL's certificate comes from.
                properties:
                  caSecretAliases:
                    description: |-
                      CASecretAliases name Secrets that Howdah creates with only ca.crt, for clients. While another Secret has such a name,
                      Howdah waits for it.
                    items:
                      description: SecretName names a Secret.
                      maxLength: 253
                      minLength: 1
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                      type: string
                    maxItems: 4
                    type: array
                    x-kubernetes-list-type: set
                  caSecretName:
                    description: |-
                      CASecretName names a Secret in this namespace with a root CA that issues the certificate: ca.crt and ca.key,
                      root.crt and root.key, or tls.crt and tls.key. Howdah keeps a copy, so the Secret may be deleted later.
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                    type: string
                  extraNames:
                    description: |-
                      ExtraNames are host names, wildcards such as *.db.example.com, and IP addresses that the certificate must
                      cover besides the names of the Services.
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: must be a host name or an IP address
                        rule: self.matches('(?i)^((25[0-5]|(2[0-4]|1[0-9]|[1-9]?)[0-9])([.](25[0-5]|(2[0-4]|1[0-9]|[1-9]?)[0-9])){3}|(([0-9a-f]{1,4}:){6}|(([0-9a-f]{1,4}:){0,4}[0-9a-f]{1,4})?::([0-9a-f]{1,4}:){0}|(([0-9a-f]{1,4}:){0,3}[0-9a-f]{1,4})?::([0-9a-f]{1,4}:){1}|(([0-9a-f]{1,4}:){0,2}[0-9a-f]{1,4})?::([0-9a-f]{1,4}:){2}|(([0-9a-f]{1,4}:){0,1}[0-9a-f]{1,4})?::([0-9a-f]{1,4}:){3}|(([0-9a-f]{1,4}:){0,0}[0-9a-f]{1,4})?::([0-9a-f]{1,4}:){4}|::([0-9a-f]{1,4}:){5})([0-9a-f]{1,4}:[0-9a-f]{1,4}|(25[0-5]|(2[0-4]|1[0-9]|[1-9]?)[0-9])([.](25[0-5]|(2[0-4]|1[0-9]|[1-9]?)[0-9])){3})|(([0-9a-f]{1,4}:){0,5}[0-9a-f]{1,4})?::[0-9a-f]{1,4}|(([0-9a-f]{1,4}:){0,6}[0-9a-f]{1,4})?::)$')
                          || self.matches('^([*][.])?([A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?[.])*[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  secretName:
                    description: |-
                      SecretName names a Secret in this namespace with tls.crt, tls.key and, for clients, ca.crt.
                      Without it the operator issues a certificate.
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .caSecretName
                  message: cannot go with secretName, since Howdah then issues no
                    certificate
                  rule: '!has(self.caSecretName) || size(self.caSecretName) == 0 ||
                    !has(self.secretName) || size(self.secretName) == 0'
              version:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  Version of PostgreSQL, from 15 to 18: a major version such as 18, or a minor release in quotes, such as "18.6".
                  Raising the major version upgrades the data in place. Until the data has been upgraded, setting it back cancels
                  the upgrade.
                maxLength: 8
                maximum: 2147483647
                minimum: -2147483648
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be PostgreSQL 15 or later, written as 17 or "17.6"
                  rule: string(self).matches('^(1[5-9]|[2-9][0-9])([.][1-9]?[0-9])?$')
                - message: cannot be lowered
                  rule: '!string(self).matches(''^[0-9]+[.][0-9]+$'') || !string(oldSelf).contains(''.'')
                    || string(self).split(''.'')[0] != string(oldSelf).split(''.'')[0]
                    || int(string(self).split(''.'')[1]) >= int(string(oldSelf).split(''.'')[1])'
            required:
            - storage
            - version
            type: object
            x-kubernetes-validations:
            - fieldPath: .durability
              message: Required needs 2 members or more
              rule: '!has(self.durability) || self.durability != ''Required'' || self.members
                >= 2'
            - fieldPath: .deletionPolicy
              message: cannot change while the cluster is paused
              rule: '!has(self.paused) || !self.paused || (has(self.deletionPolicy)
                && self.deletionPolicy == ''Delete'') == (has(oldSelf.deletionPolicy)
                && oldSelf.deletionPolicy == ''Delete'')'
            - fieldPath: .expose.ingress
              message: needs PostgreSQL 17 or later, whose clients can start with
                TLS
              rule: '!has(self.expose) || !has(self.expose.ingress) || !(string(self.version).startsWith(''15'')
                || string(self.version).startsWith(''16''))'
            - fieldPath: .standby
              message: 'cannot go with bootstrap.restore: a standby cluster starts
                as a copy of its source'
              rule: '!has(self.standby) || !has(self.bootstrap) || !has(self.bootstrap.restore)'
            - fieldPath: .bootstrap
              message: 'import cannot go with initdb.sql, initdb.scripts or spec.standby:
                the cluster starts as a copy of the import''s source'
              rule: '!has(self.bootstrap) || !has(self.bootstrap.__import__) || !has(self.standby)
                && !(has(self.bootstrap.initdb) && (has(self.bootstrap.initdb.sql)
                || has(self.bootstrap.initdb.scripts)))'
            - fieldPath: .branch
              message: cannot be added to a cluster that exists, because a branch's
                data is discarded
              rule: '!has(self.branch) || has(oldSelf.branch)'
            - fieldPath: .members
              message: must be 1 in a branch
              rule: '!has(self.branch) || self.members == 1'
            - fieldPath: .branch
              message: 'cannot go with bootstrap or standby: a branch starts as a
                copy of its source'
              rule: '!has(self.branch) || !has(self.bootstrap) && !has(self.standby)'
            - fieldPath: .deletionPolicy
              message: must be Delete in a branch. To keep its data, remove spec.branch
              rule: '!has(self.branch) || has(self.deletionPolicy) && self.deletionPolicy
                == ''Delete'''
          status:
            default: {}
            description: Status is the last observed state of the cluster.
            properties:
              appliedGeneration:
                description: AppliedGeneration is the last generation of the spec
                  that was fully applied.
                format: int64
                type: integer
              appliedTime:
                description: AppliedTime is when that generation was fully applied.
                format: date-time
                maxItems: 0
                maxLength: 64
                minItems: 1
                pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              backup:
                description: Backup says what can be restored.
                properties:
                  archive:
                    description: |-
                      Archive identifies this cluster's backups and WAL in the repository. An earlier or later cluster with the same
                      name has a different archive.
                    maxLength: 1024
                    type: string
                  gaps:
                    description: |-
                      Gaps lists the periods between those two moments that cannot be restored, because their WAL never reached the
                      archive.
                    items:
                      description: RecoveryGap is a period that cannot be restored.
                      properties:
                        from:
                          description: From is when the gap begins.
                          format: date-time
                          maxItems: 0
                          maxLength: 64
                          minItems: 1
                          pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                          type: string
                        until:
                          description: Until is when the gap ends, which is at the
                            end of the next backup.
                          format: date-time
                          maxItems: 0
                          maxLength: 64
                          minItems: 1
                          pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                          type: string
                      required:
                      - from
                      - until
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  lastBackup:
                    description: LastBackup names the PGBackup of the latest good
                      backup.
                    maxLength: 1024
                    type: string
                  lastBackupTime:
                    description: LastBackupTime is when that backup ended.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  lastDrill:
                    description: LastDrill is the outcome of the latest restore drill.
                    properties:
                      backup:
                        description: Backup names the PGBackup that was restored.
                        maxLength: 1024
                        type: string
                      durationSeconds:
                        description: DurationSeconds is how long it took to restore
                          the backup, replay the WAL and check the data.
                        format: int64
                        type: integer
                      message:
                        description: Message says what was checked, or what failed.
                        maxLength: 2048
                        type: string
                      result:
                        description: Result is Passed or Failed.
                        maxLength: 1024
                        type: string
                      startTime:
                        description: StartTime is when the drill's pod was created.
                        format: date-time
                        maxItems: 0
                        maxLength: 64
                        minItems: 1
                        pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                        type: string
                    required:
                    - durationSeconds
                    - result
                    - startTime
                    type: object
                  lastDumpTime:
                    description: |-
                      LastDumpTime is the moment since which every database listed in dumps has been dumped. It is absent until each
                      has a dump.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  nextBackupTime:
                    description: NextBackupTime is when the next scheduled backup
                      starts.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  nextDrillTime:
                    description: NextDrillTime is when the next scheduled restore
                      drill starts.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  recoverableFrom:
                    description: RecoverableFrom is the earliest moment that can be
                      restored. It is absent until there is a backup.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  recoverableUntil:
                    description: RecoverableUntil is the latest moment that can be
                      restored. It is absent while archiving keeps up.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                type: object
              bootstrap:
                description: Bootstrap says how the database was created.
                properties:
                  import:
                    description: Import says how far spec.bootstrap.import is.
                    properties:
                      caughtUp:
                        description: CaughtUp is true while the cluster is less than
                          10 seconds behind the source.
                        type: boolean
                      databases:
                        description: Databases are those that are imported.
                        items:
                          maxLength: 1024
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      lagBytes:
                        description: LagBytes is the source's WAL that has yet to
                          be applied, rounded down to a power of two. It is 0 while
                          CaughtUp.
                        format: int64
                        type: integer
                      message:
                        description: Message says what the import is doing or waiting
                          for, or how it ended.
                        maxLength: 2048
                        type: string
                      percent:
                        description: Percent is how much of the data has been copied
                          in the phase Copying, or compared in the phase Finishing.
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      phase:
                        description: Phase is Checking, Copying, Following, Finishing
                          or Complete. The primary admits clients only once it is
                          Complete.
                        maxLength: 1024
                        type: string
                      problem:
                        description: Problem is what keeps the import from going on.
                        properties:
                          message:
                            description: Message gives the cause, and says what to
                              do.
                            maxLength: 2048
                            type: string
                          reason:
                            description: Reason is a constant that alerts can match
                              on.
                            maxLength: 1024
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      slots:
                        description: |-
                          Slots are the import's replication slots at the source, each with a publication of the same name. A slot is listed
                          before it is created, and until it is known to be gone.
                        items:
                          maxLength: 1024
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      warnings:
                        description: Warnings say what differs from the source, such
                          as roles whose passwords could not be read.
                        items:
                          maxLength: 1024
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - phase
                    type: object
                  message:
                    description: Message gives the details.
                    maxLength: 2048
                    type: string
                  method:
                    description: Method is Initdb, Restore, Import, Standby, Branch
                      or RetainedVolumes.
                    maxLength: 1024
                    type: string
                required:
                - method
                type: object
              branch:
                description: Branch describes a branch's copy of its source.
                properties:
                  expirationTime:
                    description: ExpirationTime is when the branch will be deleted.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  message:
                    description: Message says why no faster method was used.
                    maxLength: 2048
                    type: string
                  method:
                    description: Method is VolumeClone, VolumeSnapshot, Repository
                      or BaseBackup. It can change until the phase is Complete.
                    maxLength: 1024
                    type: string
                  observedRefresh:
                    description: ObservedRefresh is the value of the annotation howdah.dev/refresh
                      for which the copy was made.
                    maxLength: 1024
                    type: string
                  phase:
                    description: Phase is Copying, Complete or, at the start of a
                      refresh, Discarding.
                    maxLength: 1024
                    type: string
                  startTime:
                    description: StartTime is when the copy was begun.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                required:
                - phase
                - startTime
                type: object
              conditions:
                description: |-
                  Conditions always include Ready, Available, Progressing, Degraded and FailoverReady. Others are listed
                  only while they are true.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      maxItems: 0
                      maxLength: 64
                      minItems: 1
                      pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              currentMembers:
                description: CurrentMembers is the number of members' pods that exist.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              durability:
                description: Durability is the mode in force, whether it comes from
                  the spec or from the cluster's size.
                enum:
                - Required
                - Preferred
                type: string
              formerPrimary:
                description: FormerPrimary is the pod that was primary before this
                  term.
                maxLength: 1024
                type: string
              heartbeatTime:
                description: |-
                  HeartbeatTime is set on a cluster that a RemotePGCluster manages. It is renewed every minute, to show that an
                  operator is running here.
                format: date-time
                maxItems: 0
                maxLength: 64
                minItems: 1
                pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              image:
                description: Image is the PostgreSQL image that members start with.
                maxLength: 1024
                type: string
              imageResolvedFrom:
                description: |-
                  ImageResolvedFrom is the spec.version for which Image was chosen. The cluster keeps that image until
                  spec.version changes. It is empty if spec.image is set.
                maxLength: 1024
                type: string
              majorVersion:
                description: MajorVersion is the major version of the data. During
                  an upgrade it is lower than spec.version.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              members:
                description: Members lists every member, including those that are
                  being removed.
                items:
                  description: MemberStatus is the last observed state of one member,
                    which is a PostgreSQL server with its pod and volume.
                  properties:
                    agentVersion:
                      description: AgentVersion is the version of Howdah in the member's
                        pod.
                      maxLength: 1024
                      type: string
                    leaving:
                      description: Leaving is true if the spec no longer asks for
                        this member.
                      type: boolean
                    name:
                      description: Name of the member's pod.
                      maxLength: 1024
                      type: string
                    node:
                      description: Node that the pod is on.
                      maxLength: 1024
                      type: string
                    outdated:
                      description: Outdated is true if the member must restart for
                        the spec to apply, or because a restart was asked for.
                      type: boolean
                    position:
                      description: Position is where the member's WAL ends. It is
                        set only during an election.
                      maxLength: 1024
                      type: string
                    postgresVersion:
                      description: PostgresVersion is the PostgreSQL release that
                        the member runs.
                      maxLength: 1024
                      type: string
                    problem:
                      description: Problem is what keeps the member from doing its
                        job.
                      properties:
                        message:
                          description: Message gives the cause, and says what to do.
                          maxLength: 2048
                          type: string
                        reason:
                          description: Reason is a constant that alerts can match
                            on.
                          maxLength: 1024
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    rack:
                      description: Rack that the member belongs to.
                      maxLength: 1024
                      type: string
                    ready:
                      description: Ready is true if the member is a voter and serves
                        clients.
                      type: boolean
                    role:
                      description: Role is Primary for the winner of the last election,
                        and Standby for the others.
                      maxLength: 1024
                      type: string
                    state:
                      description: |-
                        State is what the member is doing. Its agent reports one of Waiting, Initializing, Cloning, Rewinding,
                        Recovering, Fenced, Promoting, Primary, Following, Upgrading, CatchingUp, Streaming and Stopping. If there is no
                        reliable report, the state is Missing, Pending, Starting, Down, Unreachable or Hibernated.
                      maxLength: 1024
                      type: string
                    volumeSize:
                      anyOf:
                      - type: integer
                      - type: string
                      description: VolumeSize is the capacity of the member's volume
                        for data.
                      maxLength: 64
                      pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                    voter:
                      description: Voter is true if the member, with its current volume,
                        counts toward synchronous commits and elections.
                      type: boolean
                    walVolumeSize:
                      anyOf:
                      - type: integer
                      - type: string
                      description: WALVolumeSize is the capacity of its volume for
                        WAL, if it has one.
                      maxLength: 64
                      pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                    warnings:
                      description: Warnings are risks that break nothing yet.
                      items:
                        description: Problem is something that an administrator may
                          have to fix.
                        properties:
                          message:
                            description: Message gives the cause, and says what to
                              do.
                            maxLength: 2048
                            type: string
                          reason:
                            description: Reason is a constant that alerts can match
                              on.
                            maxLength: 1024
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    zone:
                      description: Zone that the member is in, if known.
                      maxLength: 1024
                      type: string
                  required:
                  - name
                  - state
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that this status
                  describes, or -1 before the operator has seen any.
                format: int64
                type: integer
              operatorVersion:
                description: OperatorVersion is the version of the operator that wrote
                  this status.
                maxLength: 1024
                type: string
              phase:
                description: Phase is a summary of the conditions, meant for people.
                maxLength: 1024
                type: string
              pooler:
                description: Pooler counts the cluster's own poolers.
                properties:
                  host:
                    description: Host is where clients reach the poolers, on port
                      5432.
                    maxLength: 1024
                    type: string
                  readyReplicas:
                    description: ReadyReplicas is the number of pods that accept clients.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  replicas:
                    description: Replicas is the desired number of pods.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  serverConnections:
                    description: |-
                      ServerConnections is the maximum number of connections that each pod opens to one database, after any
                      connectionLimit has been applied.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                required:
                - host
                - readyReplicas
                - replicas
                - serverConnections
                type: object
              poolers:
                description: Poolers counts the pods of each entry in spec.poolers.
                items:
                  description: NamedPoolerStatus is the last observed state of an
                    entry in spec.poolers.
                  properties:
                    host:
                      description: Host is where clients reach the poolers, on port
                        5432.
                      maxLength: 1024
                      type: string
                    name:
                      description: Name of the entry.
                      maxLength: 1024
                      type: string
                    readyReplicas:
                      description: ReadyReplicas is the number of pods that accept
                        clients.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    replicas:
                      description: Replicas is the desired number of pods.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    serverConnections:
                      description: |-
                        ServerConnections is the maximum number of connections that each pod opens to one database, after any
                        connectionLimit has been applied.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                  required:
                  - host
                  - name
                  - readyReplicas
                  - replicas
                  - serverConnections
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              postgresVersion:
                description: PostgresVersion is the PostgreSQL release that the primary
                  runs.
                maxLength: 1024
                type: string
              primary:
                description: |-
                  Primary is the pod that won the last election. It is empty while an election is open. In a standby cluster it
                  is the pod that follows the source.
                maxLength: 1024
                type: string
              racks:
                description: Racks lists every rack.
                items:
                  description: RackStatus is the last observed state of one rack.
                  properties:
                    members:
                      description: Members is the number of members that the spec
                        places here.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    name:
                      description: Name of the rack.
                      maxLength: 1024
                      type: string
                    readyMembers:
                      description: ReadyMembers is the number of those members that
                        are voters and serve clients.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    zone:
                      description: Zone that the rack is confined to.
                      maxLength: 1024
                      type: string
                  required:
                  - members
                  - name
                  - readyMembers
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              readyMembers:
                description: ReadyMembers is the number of members that are voters
                  and serve clients.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              roles:
                description: Roles says where each role's credentials are.
                items:
                  description: RoleStatus says where a PostgreSQL role's credentials
                    are.
                  properties:
                    name:
                      description: Name of the role.
                      maxLength: 1024
                      type: string
                    secretName:
                      description: SecretName names the Secret with its credentials.
                      maxLength: 1024
                      type: string
                  required:
                  - name
                  - secretName
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              secondBackup:
                description: SecondBackup says what can be restored from the repository
                  in spec.backup.second.
                properties:
                  archive:
                    description: |-
                      Archive identifies this cluster's backups and WAL in the repository. An earlier or later cluster with the same
                      name has a different archive.
                    maxLength: 1024
                    type: string
                  gaps:
                    description: |-
                      Gaps lists the periods between those two moments that cannot be restored, because their WAL never reached the
                      archive.
                    items:
                      description: RecoveryGap is a period that cannot be restored.
                      properties:
                        from:
                          description: From is when the gap begins.
                          format: date-time
                          maxItems: 0
                          maxLength: 64
                          minItems: 1
                          pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                          type: string
                        until:
                          description: Until is when the gap ends, which is at the
                            end of the next backup.
                          format: date-time
                          maxItems: 0
                          maxLength: 64
                          minItems: 1
                          pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                          type: string
                      required:
                      - from
                      - until
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  lastBackup:
                    description: LastBackup names the PGBackup of the latest good
                      backup.
                    maxLength: 1024
                    type: string
                  lastBackupTime:
                    description: LastBackupTime is when that backup ended.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  lastDrill:
                    description: LastDrill is the outcome of the latest restore drill.
                    properties:
                      backup:
                        description: Backup names the PGBackup that was restored.
                        maxLength: 1024
                        type: string
                      durationSeconds:
                        description: DurationSeconds is how long it took to restore
                          the backup, replay the WAL and check the data.
                        format: int64
                        type: integer
                      message:
                        description: Message says what was checked, or what failed.
                        maxLength: 2048
                        type: string
                      result:
                        description: Result is Passed or Failed.
                        maxLength: 1024
                        type: string
                      startTime:
                        description: StartTime is when the drill's pod was created.
                        format: date-time
                        maxItems: 0
                        maxLength: 64
                        minItems: 1
                        pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                        type: string
                    required:
                    - durationSeconds
                    - result
                    - startTime
                    type: object
                  lastDumpTime:
                    description: |-
                      LastDumpTime is the moment since which every database listed in dumps has been dumped. It is absent until each
                      has a dump.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  nextBackupTime:
                    description: NextBackupTime is when the next scheduled backup
                      starts.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  nextDrillTime:
                    description: NextDrillTime is when the next scheduled restore
                      drill starts.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  recoverableFrom:
                    description: RecoverableFrom is the earliest moment that can be
                      restored. It is absent until there is a backup.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  recoverableUntil:
                    description: RecoverableUntil is the latest moment that can be
                      restored. It is absent while archiving keeps up.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                type: object
              selector:
                description: Selector is the label selector of the members' pods.
                maxLength: 1024
                type: string
              synchronousStandbys:
                description: SynchronousStandbys is the number of standbys that must
                  have each commit before it is acknowledged.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              systemID:
                description: SystemID is PostgreSQL's identifier of this database.
                  Once it is set, initdb never runs again.
                maxLength: 1024
                type: string
              term:
                description: Term is the number of the latest election, and is also
                  the primary's timeline.
                format: int64
                type: integer
              termCause:
                description: TermCause says why this term began, such as Switchover
                  or PrimaryUnreachable.
                maxLength: 1024
                type: string
              upgrade:
                description: Upgrade is the major upgrade that is under way, or else
                  the last one.
                properties:
                  attempt:
                    description: Attempt distinguishes this attempt from earlier ones.
                    maxLength: 1024
                    type: string
                  checkTime:
                    description: CheckTime is when the last upgrade check ended.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  fromArchive:
                    description: FromArchive is the archive that holds the old version's
                      backups, if there are any.
                    maxLength: 1024
                    type: string
                  fromExtensionImages:
                    description: FromExtensionImages are the extension images of the
                      old version.
                    items:
                      description: ExtensionImage is an OCI image that holds the files
                        of one or more extensions, and no server.
                      properties:
                        dynamicLibraryPath:
                          description: |-
                            DynamicLibraryPath lists the image's directories of libraries that PostgreSQL loads. The default is lib and
                            usr/lib/postgresql/MAJOR/lib.
                          items:
                            description: ImageDirectory is a directory below the root
                              of an image.
                            maxLength: 128
                            pattern: ^/?(\w[-\w.+]*/)*\w[-\w.+]*/?$
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        extensionControlPath:
                          description: |-
                            ExtensionControlPath lists the image's directories that have control files in their subdirectory extension. The
                            default is share and usr/share/postgresql/MAJOR.
                          items:
                            description: ImageDirectory is a directory below the root
                              of an image.
                            maxLength: 128
                            pattern: ^/?(\w[-\w.+]*/)*\w[-\w.+]*/?$
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        image:
                          description: Image must be built for the cluster's major
                            version, and for the Linux distribution of its image.
                          maxLength: 512
                          pattern: ^\S+$
                          type: string
                        ldLibraryPath:
                          description: LDLibraryPath lists the image's directories
                            of system libraries that the extensions need. The default
                            is system.
                          items:
                            description: ImageDirectory is a directory below the root
                              of an image.
                            maxLength: 128
                            pattern: ^/?(\w[-\w.+]*/)*\w[-\w.+]*/?$
                            type: string
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: Name tells the image from the others. Its files
                            appear in /extensions/NAME.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        volumeType:
                          description: |-
                            VolumeType says how the files reach a pod. With EmptyDir, the default, an init container copies them. Image
                            mounts an image volume, which Kubernetes and every node's container runtime must support.
                          enum:
                          - EmptyDir
                          - Image
                          type: string
                      required:
                      - image
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  fromImage:
                    description: FromImage is the image of the old version.
                    maxLength: 1024
                    type: string
                  fromVersion:
                    description: FromVersion is the major version before the upgrade.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  logicalSlots:
                    description: LogicalSlots are the logical replication slots that
                      the upgrade has to keep. They are listed while it is under way.
                    items:
                      maxLength: 1024
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  phase:
                    description: Phase is Checking, Blocked, Waiting, Preparing, Upgrading,
                      Finishing, Completed or Failed.
                    maxLength: 1024
                    type: string
                  problem:
                    description: Problem is why the phase is Blocked or Failed.
                    properties:
                      message:
                        description: Message gives the cause, and says what to do.
                        maxLength: 2048
                        type: string
                      reason:
                        description: Reason is a constant that alerts can match on.
                        maxLength: 1024
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  toImage:
                    description: ToImage is the image of the new version.
                    maxLength: 1024
                    type: string
                  toVersion:
                    description: ToVersion is the major version after the upgrade.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  warnings:
                    description: |-
                      Warnings are what pg_upgrade warns of, in the check and then in the upgrade, and the logical slots that were lost.
                      They do not stop the upgrade, and they stay until the next one.
                    items:
                      description: Problem is something that an administrator may
                        have to fix.
                      properties:
                        message:
                          description: Message gives the cause, and says what to do.
                          maxLength: 2048
                          type: string
                        reason:
                          description: Reason is a constant that alerts can match
                            on.
                          maxLength: 1024
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - attempt
                - fromImage
                - fromVersion
                - phase
                - toVersion
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must start with a letter and have no dot, because
            it names a Service
          rule: self.metadata.name.matches('^[a-z][-a-z0-9]*$')
        - message: metadata.name must not end in -ro, -pods, -pooler or -dbpool, which
            name other resources' Services
          rule: '!self.metadata.name.matches(''-(ro|pods|pooler|dbpool)$'')'
        - message: 'metadata.name is too long: with a hyphen and a rack''s name (main
            by default) it names a StatefulSet, which allows 52 characters'
          rule: 'has(self.spec.racks) && size(self.spec.racks) > 0 ? self.spec.racks.all(r,
            size(self.metadata.name) + size(r.name) <= 51) : size(self.metadata.name)
            <= 47'
        - fieldPath: .spec.poolers
          message: a name here and metadata.name must have 50 characters at most together,
            because they name a Service
          rule: '!has(self.spec.poolers) || self.spec.poolers.all(p, size(self.metadata.name)
            + size(p.name) <= 50)'
        - fieldPath: .spec.bootstrap
          message: has no effect once the cluster has been created, so it can only
            be removed
          rule: '!has(oldSelf.status) || !has(oldSelf.status.appliedGeneration) ||
            !has(self.spec.bootstrap) || ((!has(self.spec.bootstrap.initdb) || has(oldSelf.spec.bootstrap)
            && has(oldSelf.spec.bootstrap.initdb) && self.spec.bootstrap.initdb ==
            oldSelf.spec.bootstrap.initdb) && (!has(self.spec.bootstrap.restore) ||
            has(oldSelf.spec.bootstrap) && has(oldSelf.spec.bootstrap.restore) &&
            self.spec.bootstrap.restore == oldSelf.spec.bootstrap.restore))'
        - fieldPath: .spec.version
          message: cannot be lowered below the major version of the data
          rule: '!string(self.spec.version).matches(''^[0-9]+([.][0-9]+)?$'') || int(string(self.spec.version).split(''.'')[0])
            >= int(string(oldSelf.spec.version).split(''.'')[0]) || has(oldSelf.status)
            && has(oldSelf.status.majorVersion) && int(string(self.spec.version).split(''.'')[0])
            >= oldSelf.status.majorVersion || (has(self.spec.standby) || has(self.spec.branch))
            && (!has(oldSelf.status) || !has(oldSelf.status.systemID))'
        - fieldPath: .spec.version
          message: cannot change while pg_upgrade is at work
          rule: '!string(self.spec.version).matches(''^[0-9]+([.][0-9]+)?$'') || int(string(self.spec.version).split(''.'')[0])
            == int(string(oldSelf.spec.version).split(''.'')[0]) || !has(oldSelf.status)
            || !has(oldSelf.status.upgrade) || oldSelf.status.upgrade.phase != ''Upgrading'''
        - fieldPath: .spec.version
          message: cannot move to another major version in a standby cluster, which
            must match its source
          rule: '!string(self.spec.version).matches(''^[0-9]+([.][0-9]+)?$'') || int(string(self.spec.version).split(''.'')[0])
            <= int(string(oldSelf.spec.version).split(''.'')[0]) || !has(self.spec.standby)
            || !has(oldSelf.status) || !has(oldSelf.status.systemID)'
        - fieldPath: .spec.standby
          message: 'cannot be added to a cluster that has taken writes of its own:
            create a new cluster'
          rule: '!has(self.spec.standby) || has(oldSelf.spec.standby) || !has(oldSelf.status)
            || !has(oldSelf.status.systemID) || has(oldSelf.status.conditions) &&
            oldSelf.status.conditions.exists(c, c.type == ''Standby'' && c.status
            == ''True'')'
        - fieldPath: .spec
          message: standby and bootstrap.restore cannot be removed before the first
            copy has ended, or the cluster would start empty. To start empty, delete
            the PGCluster and create it anew
          rule: has(oldSelf.status) && has(oldSelf.status.systemID) || has(self.spec.standby)
            || has(self.spec.bootstrap) && has(self.spec.bootstrap.restore) || !has(oldSelf.spec.standby)
            && !(has(oldSelf.spec.bootstrap) && has(oldSelf.spec.bootstrap.restore))
        - fieldPath: .spec.branch
          message: cannot be removed before the copy is complete, or the cluster would
            start empty
          rule: has(self.spec.branch) || !has(oldSelf.spec.branch) || has(oldSelf.status)
            && has(oldSelf.status.branch) && oldSelf.status.branch.phase == 'Complete'
        - fieldPath: .spec.storage.wal
          message: cannot be removed once a member has a volume for WAL
          rule: has(self.spec.storage.wal) || !has(oldSelf.spec.storage.wal) || !has(oldSelf.status)
            || !has(oldSelf.status.members) || !oldSelf.status.members.exists(m, has(m.walVolumeSize))
        - fieldPath: .spec.bootstrap
          message: import cannot be added, nor its databases changed, once the cluster
            has been created
          rule: '!(has(self.spec.bootstrap) && has(self.spec.bootstrap.__import__))
            || !(has(oldSelf.status) && has(oldSelf.status.systemID)) || has(oldSelf.spec.bootstrap)
            && has(oldSelf.spec.bootstrap.__import__) && (has(self.spec.bootstrap.__import__.databases)
            ? has(oldSelf.spec.bootstrap.__import__.databases) && self.spec.bootstrap.__import__.databases
            == oldSelf.spec.bootstrap.__import__.databases : !has(oldSelf.spec.bootstrap.__import__.databases))'
        - fieldPath: .spec.bootstrap
          message: import cannot be removed before it is complete. To end it, set
            import.follow to false. To give it up, delete the PGCluster
          rule: has(self.spec.bootstrap) && has(self.spec.bootstrap.__import__) ||
            !(has(oldSelf.spec.bootstrap) && has(oldSelf.spec.bootstrap.__import__))
            || has(oldSelf.status) && has(oldSelf.status.systemID) && (!(has(oldSelf.status)
            && has(oldSelf.status.bootstrap) && has(oldSelf.status.bootstrap.__import__))
            || oldSelf.status.bootstrap.__import__.phase == 'Complete')
        - fieldPath: .spec.bootstrap
          message: import.server cannot move during the first copy, which has replication
            slots there. Delete the PGCluster, which drops them
          rule: '!(has(self.spec.bootstrap) && has(self.spec.bootstrap.__import__)
            && has(oldSelf.spec.bootstrap) && has(oldSelf.spec.bootstrap.__import__)
            && has(oldSelf.status) && has(oldSelf.status.bootstrap) && has(oldSelf.status.bootstrap.__import__)
            && has(oldSelf.status.bootstrap.__import__.slots)) || has(oldSelf.status.systemID)
            || self.spec.bootstrap.__import__.server.host == oldSelf.spec.bootstrap.__import__.server.host
            && (has(self.spec.bootstrap.__import__.server.port) ? self.spec.bootstrap.__import__.server.port
            : 5432) == (has(oldSelf.spec.bootstrap.__import__.server.port) ? oldSelf.spec.bootstrap.__import__.server.port
            : 5432)'
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.members
        statusReplicasPath: .status.currentMembers
      status: {}
