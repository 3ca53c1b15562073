---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: operatorstatuses.howdah.dev
spec:
  group: howdah.dev
  names:
    categories:
    - howdah
    kind: OperatorStatus
    listKind: OperatorStatusList
    plural: operatorstatuses
    singular: operatorstatus
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Progressing")].status
      name: Progressing
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .status.fleet.clusters
      name: Clusters
      type: integer
    - jsonPath: .status.fleet.unsettledCount
      name: Unsettled
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Progressing")].message
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          OperatorStatus shows the health and version of the operator, and a summary of the clusters that it manages. The
          operator creates it.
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
          status:
            default: {}
            description: Status is what was last observed.
            properties:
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
              crds:
                description: CRDs lists the CustomResourceDefinitions that this operator
                  needs.
                items:
                  description: CRDStatus compares an installed CustomResourceDefinition
                    with the one that the operator was built with.
                  properties:
                    name:
                      description: Name of the CRD.
                      maxLength: 1024
                      type: string
                    revision:
                      description: Revision is a hash of the fields that the CRD serves.
                      maxLength: 1024
                      type: string
                    state:
                      description: State is Current, Newer, Outdated, NotEstablished
                        or Missing. The operator works with Current and Newer.
                      maxLength: 1024
                      type: string
                    version:
                      description: Version is the API version in which objects are
                        stored.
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
              fleet:
                description: Fleet is a summary of all clusters. It is absent while
                  the operator cannot list them.
                properties:
                  agentVersions:
                    additionalProperties:
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    description: |-
                      AgentVersions counts their members by the version of the agent. If there are more than 16 versions, the rarest
                      are counted as "other".
                    maxProperties: 64
                    type: object
                  clusters:
                    description: Clusters is the number of PGClusters.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  phases:
                    additionalProperties:
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    description: Phases counts the PGClusters by phase.
                    maxProperties: 64
                    type: object
                  remoteClusters:
                    description: RemoteClusters is the number of RemotePGClusters.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  remotePhases:
                    additionalProperties:
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    description: RemotePhases counts the RemotePGClusters by phase.
                      One whose status is stale counts as Unknown.
                    maxProperties: 64
                    type: object
                  unsettled:
                    description: Unsettled lists up to 50 of those clusters, degraded
                      ones first.
                    items:
                      description: UnsettledCluster says why one cluster is not Ready
                        or not up to date.
                      properties:
                        kind:
                          description: Kind is PGCluster or RemotePGCluster.
                          maxLength: 1024
                          type: string
                        message:
                          description: Message is a short form of what the resource's
                            own status says.
                          maxLength: 2048
                          type: string
                        name:
                          description: Name of the resource.
                          maxLength: 1024
                          type: string
                        namespace:
                          description: Namespace of the resource.
                          maxLength: 1024
                          type: string
                        phase:
                          description: Phase of the resource.
                          maxLength: 1024
                          type: string
                      required:
                      - kind
                      - message
                      - name
                      - namespace
                      - phase
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  unsettledCount:
                    description: |-
                      UnsettledCount is the number of clusters of either kind that are neither Ready nor hibernated, or that have a
                      member which is behind the spec or the operator's version.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                required:
                - clusters
                - unsettledCount
                type: object
              namespaces:
                description: Namespaces lists the only namespaces that the operator
                  watches, if it was given a list.
                items:
                  maxLength: 1024
                  type: string
                maxItems: 256
                type: array
                x-kubernetes-list-type: set
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that this status
                  describes, or -1 before the operator has seen any.
                format: int64
                type: integer
              operatorVersion:
                description: OperatorVersion is the version of the operator that wrote
                  this status. During an upgrade it differs from Version.
                maxLength: 1024
                type: string
              version:
                description: Version is the last version of the operator that finished
                  all its tasks without an error.
                maxLength: 1024
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be howdah, or howdah-NAMESPACE for an operator
            that watches one namespace
          rule: self.metadata.name == 'howdah' || self.metadata.name.startsWith('howdah-')
    served: true
    storage: true
    subresources:
      status: {}
