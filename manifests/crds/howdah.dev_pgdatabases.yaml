---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: pgdatabases.howdah.dev
spec:
  group: howdah.dev
  names:
    categories:
    - howdah
    kind: PGDatabase
    listKind: PGDatabaseList
    plural: pgdatabases
    singular: pgdatabase
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .spec.clusterRef.name
      name: Cluster
      type: string
    - jsonPath: .status.secretName
      name: Secret
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.databaseName
      name: Database
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PGDatabase is a tenant's database on a cluster, with its own
          owner, credentials and poolers.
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
            description: Spec is the desired state of the database.
            properties:
              clusterRef:
                description: |-
                  ClusterRef names the cluster that holds the database. It can be changed to a cluster that was restored from that
                  one. Changing it never moves data.
                properties:
                  name:
                    description: Name of the cluster.
                    maxLength: 63
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: Namespace of the cluster. The default is the namespace
                      of the resource that refers to it.
                    maxLength: 63
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                    type: string
                required:
                - name
                type: object
              commonMetadata:
                description: |-
                  CommonMetadata holds labels and annotations for all of the tenant's objects. An edit restarts nothing. Those of the
                  cluster are not inherited.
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
              connectionLimit:
                description: |-
                  ConnectionLimit is the maximum number of connections to the database, for all logins and poolers together. The
                  default is no limit.
                format: int32
                maximum: 262143
                minimum: 1
                type: integer
              deletionPolicy:
                default: Retain
                description: DeletionPolicy says whether the database, its roles and
                  its Secrets are deleted with this resource.
                enum:
                - Retain
                - Delete
                type: string
              extensions:
                description: Extensions are created in the database. An extension
                  that is removed from the list is not dropped.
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
              monitoring:
                description: Monitoring says how the poolers' metrics are collected.
                properties:
                  podMonitor:
                    description: PodMonitor, if set, has Prometheus Operator scrape
                      the tenant's poolers.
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
                type: object
              parameters:
                additionalProperties:
                  description: ParameterValue is a string, a number or a boolean,
                    such as 8MB, 1.1 or on.
                  maxItems: 0
                  maxLength: 2048
                  maxProperties: 0
                  x-kubernetes-preserve-unknown-fields: true
                description: Parameters apply to every session in the database. Only
                  parameters that any user may set are allowed.
                maxProperties: 256
                type: object
              pooler:
                description: Pooler puts the tenant's own PgBouncer pods in front
                  of the database. The Secrets then point to them.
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
              readOnlyLogin:
                description: ReadOnlyLogin adds a login that can only read, with a
                  Secret of its own.
                type: boolean
              rotation:
                default: {}
                description: Rotation says when passwords change.
                properties:
                  gracePeriodSeconds:
                    default: 86400
                    description: GracePeriodSeconds is how long a login stays valid
                      after it has been replaced. Its sessions are then ended.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  intervalSeconds:
                    description: IntervalSeconds is the age at which a login is replaced.
                      Without it, a login is replaced only by `howdah rotate`.
                    format: int32
                    maximum: 2147483647
                    minimum: 10
                    type: integer
                type: object
                x-kubernetes-validations:
                - fieldPath: .gracePeriodSeconds
                  message: must be at most 30 times intervalSeconds (the default is
                    86400), because only so many logins can be valid at once
                  rule: '!has(self.intervalSeconds) || self.gracePeriodSeconds <=
                    30 * self.intervalSeconds'
              secretTemplates:
                additionalProperties:
                  description: |-
                    SecretTemplate is text with the placeholders $(host), $(port), $(user), $(password) and $(database), and $(ro-host),
                    $(pooler-host), $(pooler-host-NAME) and $(direct-host) if the Secret has those keys. $(password|uri) escapes the value
                    for a URI, and the other escapings are pgpass, npgsql and json. $$ is a dollar sign.
                  maxLength: 2048
                  type: string
                description: SecretTemplates add keys to the tenant's Secrets.
                maxProperties: 16
                type: object
              sizeWarningThreshold:
                anyOf:
                - type: integer
                - type: string
                description: SizeWarningThreshold is the size of the database past
                  which status warns. Nothing is refused.
                maxLength: 64
                pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                x-kubernetes-int-or-string: true
            required:
            - clusterRef
            type: object
            x-kubernetes-validations:
            - fieldPath: .connectionLimit
              message: 'must be at least pooler.replicas: each pooler needs a connection'
              rule: '!has(self.pooler) || !has(self.connectionLimit) || self.connectionLimit
                >= self.pooler.replicas'
          status:
            default: {}
            description: Status is the last observed state of the database.
            properties:
              appliedGeneration:
                description: AppliedGeneration is the last generation of the spec
                  that was fully applied.
                format: int64
                type: integer
              clusterUID:
                description: |-
                  ClusterUID is the UID of the cluster behind Host. It distinguishes that cluster from a later one with the same
                  name.
                maxLength: 1024
                type: string
              conditions:
                description: |-
                  Conditions always include Ready, Available, Progressing, Degraded and TenantInitialized. Others are listed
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
              databaseName:
                description: DatabaseName is the database's name in PostgreSQL. Once
                  it is set, the database is never created again.
                maxLength: 1024
                type: string
              host:
                description: Host is the address at which the operator has successfully
                  tested a login.
                maxLength: 1024
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that this status
                  describes, or -1 before the operator has seen any.
                format: int64
                type: integer
              owner:
                description: Owner is the role that owns the database, and everything
                  that the tenant's logins create.
                maxLength: 1024
                type: string
              phase:
                description: |-
                  Phase is the step that has been reached, meant for people. An outage of the cluster shows in the condition
                  Available instead.
                maxLength: 1024
                type: string
              pooler:
                description: Pooler is the last observed state of the tenant's poolers.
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
              readOnlySecretName:
                description: ReadOnlySecretName names the Secret with the read-only
                  login.
                maxLength: 1024
                type: string
              rotation:
                description: Rotation describes the last password rotation.
                properties:
                  graceEndTime:
                    description: GraceEndTime is when the previous login expires,
                      if it is still valid.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  lastTime:
                    description: LastTime is when the Secrets last got a new login.
                    format: date-time
                    maxItems: 0
                    maxLength: 64
                    minItems: 1
                    pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                    type: string
                  observedRequest:
                    description: ObservedRequest is the last value of the annotation
                      howdah.dev/rotate that has been carried out.
                    maxLength: 1024
                    type: string
                type: object
              secretName:
                description: SecretName names the Secret to connect with.
                maxLength: 1024
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must start with a letter and have no dot, because
            it names a Service
          rule: self.metadata.name.matches('^[a-z][-a-z0-9]*$')
        - message: metadata.name must have 45 characters at most, because it names
            the poolers
          rule: size(self.metadata.name) <= 45
    served: true
    storage: true
    subresources:
      status: {}
