---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: pgrestores.howdah.dev
spec:
  group: howdah.dev
  names:
    categories:
    - howdah
    kind: PGRestore
    listKind: PGRestoreList
    plural: pgrestores
    singular: pgrestore
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.database
      name: Database
      type: string
    - jsonPath: .spec.databaseRef.name
      name: Tenant
      type: string
    - jsonPath: .spec.table
      name: Table
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.step
      name: Step
      type: string
    - jsonPath: .status.copyName
      name: Copy
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Available")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PGRestore restores one database or one table into a cluster that keeps serving. It runs once, and overwrites nothing.
          Deleting it cancels a restore that has not ended, and leaves the result of one that has.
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
            description: Spec is the requested restore.
            properties:
              clusterRef:
                description: ClusterRef names the cluster whose database is restored.
                properties:
                  name:
                    description: Name of the resource.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              copyName:
                description: |-
                  CopyName names the database or table that stands beside the original afterwards: the restored one or, with
                  replace, the one that was replaced. A table stays in its schema. The name of a tenant's database and an underscore
                  are put before the name of its copy. The default is made from the original's name.
                maxLength: 63
                minLength: 1
                pattern: ^[^\x00-\x1f]*$
                type: string
              database:
                description: Database is the name that the database had at the target.
                  It does not have to exist any more.
                maxLength: 63
                minLength: 1
                pattern: ^[^\x00-\x1f]*$
                type: string
              databaseRef:
                description: DatabaseRef names the PGDatabase whose database is restored.
                  It needs no permission in the cluster's namespace.
                properties:
                  name:
                    description: Name of the resource.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              dump:
                description: Dump restores from a logical dump in the cluster's repository
                  instead. It is the dump's ID, or Latest.
                maxLength: 32
                pattern: ^(Latest|[0-9]{8}-[0-9]{6}-[0-9a-f]{16})$
                type: string
              fromCopy:
                description: |-
                  FromCopy reads no backup, and swaps in a database or table that is there already, such as an earlier restore's
                  status.copyName. That undoes a replacement.
                maxLength: 63
                minLength: 1
                pattern: ^[^\x00-\x1f]*$
                type: string
              replace:
                description: Replace gives the result the original's name, in one
                  transaction, and keeps the original under copyName.
                type: boolean
              table:
                description: Table restores only this table, with its partitions.
                  It is written as in SQL, and the default schema is public.
                maxLength: 260
                minLength: 1
                pattern: ^[^\x00]*$
                type: string
              target:
                description: Target is the moment to restore. The default is the latest
                  state.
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
                    description: LSN restores the WAL up to that position, such as
                      0/3000148.
                    maxLength: 17
                    pattern: ^[0-9A-Fa-f]{1,8}/[0-9A-Fa-f]{1,8}$
                    type: string
                  time:
                    description: Time restores the commits up to that moment. It needs
                      an offset from UTC, as in 2026-12-24T17:30:00+01:00.
                    maxLength: 48
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be a time with an offset from UTC, such as 2026-12-24T17:30:00+01:00
                        or 2026-12-24T16:30:00Z: without one it is ambiguous'
                      rule: self.matches(':[0-9][0-9]([.][0-9]+)? ?(Z|UTC|[-+][0-9:]+)$')
                type: object
                x-kubernetes-validations:
                - message: must have at most one of time, lsn and backupRef
                  rule: '[has(self.time), has(self.lsn), has(self.backupRef)].filter(given,
                    given).size() <= 1'
            type: object
            x-kubernetes-validations:
            - message: 'cannot be changed: create another PGRestore'
              rule: self == oldSelf
            - message: must have exactly one of clusterRef and databaseRef
              rule: has(self.clusterRef) != has(self.databaseRef)
            - fieldPath: .database
              message: is needed with clusterRef, and not allowed with databaseRef
              rule: has(self.clusterRef) == has(self.database)
            - message: must have at most one of target, dump and fromCopy
              rule: '[has(self.target), has(self.dump), has(self.fromCopy)].filter(given,
                given).size() <= 1'
            - fieldPath: .fromCopy
              message: needs replace
              rule: '!has(self.fromCopy) || has(self.replace) && self.replace'
          status:
            default: {}
            description: Status is the last observed state of the restore.
            properties:
              attempts:
                description: Attempts counts how often the restore has been started.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              completionTime:
                description: CompletionTime is when the restore ended.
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
              copyName:
                description: |-
                  CopyName names the database or table that now stands beside the original. It is empty if there was no original
                  to replace.
                maxLength: 1024
                type: string
              lastCommitTime:
                description: LastCommitTime is the time of the last commit that was
                  replayed, in any database, or the time of the dump.
                format: date-time
                maxItems: 0
                maxLength: 64
                minItems: 1
                pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that this status
                  describes, or -1 before the operator has seen any.
                format: int64
                type: integer
              percentDone:
                description: PercentDone is the progress of that step.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              phase:
                description: Phase is Pending, Running, Completed or Failed.
                maxLength: 1024
                type: string
              scratchSize:
                anyOf:
                - type: integer
                - type: string
                description: ScratchSize is the size of the latest attempt's scratch
                  volume.
                maxLength: 64
                pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                x-kubernetes-int-or-string: true
              scratchUsed:
                anyOf:
                - type: integer
                - type: string
                description: ScratchUsed is the most that the restore used of its
                  scratch volume.
                maxLength: 64
                pattern: ^[-+]?([0-9]{1,19}([.][0-9]{0,18})?|[.][0-9]{1,18})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                x-kubernetes-int-or-string: true
              sourceID:
                description: SourceID is the ID of the backup or dump that was restored.
                maxLength: 1024
                type: string
              startTime:
                description: StartTime is when the first attempt began.
                format: date-time
                maxItems: 0
                maxLength: 64
                minItems: 1
                pattern: ^[1-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              step:
                description: Step is Copying, Replaying, Dumping, Loading or Renaming,
                  while the restore runs.
                maxLength: 1024
                type: string
              warnings:
                description: Warnings say what the result lacks, and what to do about
                  it.
                items:
                  maxLength: 1024
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
