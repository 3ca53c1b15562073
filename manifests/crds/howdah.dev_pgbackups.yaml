---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: pgbackups.howdah.dev
spec:
  group: howdah.dev
  names:
    categories:
    - howdah
    kind: PGBackup
    listKind: PGBackupList
    plural: pgbackups
    singular: pgbackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterRef.name
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.type
      name: Type
      type: string
    - jsonPath: .status.completionTime
      name: Completed
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.repository
      name: Repository
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PGBackup is one physical backup of a cluster. Creating a PGBackup takes a backup. Deleting one does not remove the
          backup from the repository.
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
            description: Spec is the requested backup.
            properties:
              clusterRef:
                description: ClusterRef names the cluster to back up.
                properties:
                  name:
                    description: Name of the resource.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              repository:
                description: Repository is First, the default, or Second for the cluster's
                  spec.backup.second.
                enum:
                - First
                - Second
                type: string
              type:
                description: Type is Full or Incremental. By default, Howdah chooses.
                  The first backup of a cluster is always full.
                enum:
                - Full
                - Incremental
                type: string
            required:
            - clusterRef
            type: object
            x-kubernetes-validations:
            - message: 'cannot be changed: create another PGBackup'
              rule: self == oldSelf
          status:
            default: {}
            description: Status is the last observed state of the backup.
            properties:
              archive:
                description: Archive is the cluster's status.backup.archive at the
                  time of the backup.
                maxLength: 1024
                type: string
              attempts:
                description: Attempts counts how often the backup has been started.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              completionTime:
                description: CompletionTime is when the backup ended. It is the earliest
                  moment that can be restored from this backup.
                format: date-time
                maxItems: 0
                maxLength: 64
                minItems: 1
                pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              conditions:
                description: Conditions always include Ready, Available, Progressing
                  and Degraded.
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
              databaseBytes:
                description: DatabaseBytes is the size of the data that this backup
                  restores.
                format: int64
                type: integer
              endLSN:
                description: EndLSN is the earliest WAL position that can be restored
                  from this backup.
                maxLength: 1024
                type: string
              id:
                description: ID names the backup within that archive.
                maxLength: 1024
                type: string
              member:
                description: 'Member is the pod that takes or took the backup: a standby
                  if one had caught up, and otherwise the primary.'
                maxLength: 1024
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that this status
                  describes, or -1 before the operator has seen any.
                format: int64
                type: integer
              percentDone:
                description: PercentDone is the progress of the backup while it is
                  running.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              phase:
                description: Phase is Pending, Running, Completed, Failed or Expired.
                maxLength: 1024
                type: string
              primary:
                description: Primary is the pod that was the primary during the latest
                  attempt.
                maxLength: 1024
                type: string
              startLSN:
                description: StartLSN is the first WAL position that a restore of
                  this backup needs.
                maxLength: 1024
                type: string
              startTime:
                description: StartTime is when the latest attempt began.
                format: date-time
                maxItems: 0
                maxLength: 64
                minItems: 1
                pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              storedBytes:
                description: StoredBytes is how much this backup added to the repository.
                format: int64
                type: integer
              type:
                description: Type is the type of backup that was taken.
                enum:
                - Full
                - Incremental
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
