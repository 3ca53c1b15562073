---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: howdah
  namespace: howdah-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: howdah
rules:
  - apiGroups: [howdah.dev]
    resources: [pgclusters, pgbackups, pgdatabases, pgrestores, remotepgclusters, operatorstatuses]
    verbs: [get, list, watch]
  # For the masked copy that a branch in another namespace is made from, and for a branch whose time is up.
  - apiGroups: [howdah.dev]
    resources: [pgclusters]
    verbs: [create, delete]
  # For the objects that stand for a repository's backups.
  - apiGroups: [howdah.dev]
    resources: [pgbackups]
    verbs: [create, update, delete]
  # For the finalizer under deletionPolicy: Delete, and for that of an import which has slots at its source.
  - apiGroups: [howdah.dev]
    resources: [pgclusters, pgdatabases, remotepgclusters]
    verbs: [patch]
  - apiGroups: [howdah.dev]
    resources: [operatorstatuses]
    verbs: [create]
  - apiGroups: [howdah.dev]
    resources: [pgclusters/status, pgbackups/status, pgdatabases/status, pgrestores/status, remotepgclusters/status, operatorstatuses/status]
    verbs: [update]
  # An owner reference that blocks deletion needs the right to update the owner's finalizers.
  - apiGroups: [howdah.dev]
    resources: [pgclusters/finalizers, pgbackups/finalizers, pgdatabases/finalizers, remotepgclusters/finalizers]
    verbs: [update]
  # Changing an object's owner, as adoption does, needs the right to delete that object.
  - apiGroups: [""]
    resources: [configmaps, secrets, serviceaccounts, services]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
  # A claim is created only for a branch, or while spec.storage.wal is added. It is deleted only in a branch, if it never
  # had a volume, or for howdah rebuild.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, update, delete]
  # The operator itself creates the pods of restores, drills and upgrade checks, and members' while spec.storage.wal is added.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  # Agents report this way, and the operator can grant only what it holds. It also restores a pod's labels with it.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # Events hold the only account of why a StatefulSet cannot create a pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create, patch]
  # OperatorStatus checks that the CRDs match this version, and checks its rights again when this role changes.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [pgclusters.howdah.dev, pgbackups.howdah.dev, pgdatabases.howdah.dev, pgrestores.howdah.dev, remotepgclusters.howdah.dev, operatorstatuses.howdah.dev]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [howdah]
    verbs: [list, watch]
  # For the selector of spec.tenants.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Optional. Only a cluster with spec.monitoring.podMonitor needs it.
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors]
    verbs: [get, list, watch, create, update, delete]
  # Optional. For a branch on storage that has snapshots and no clones.
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, create]
  # Optional. It hands a cloned volume to a branch in another namespace, which otherwise takes a base backup.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, patch]
  # Optional. Without them, members outside zoned racks have no known zone, and a missing class is not named.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: howdah
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: howdah
subjects:
  - kind: ServiceAccount
    name: howdah
    namespace: howdah-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: howdah-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [howdah.dev]
    resources: [pgclusters, pgclusters/scale, pgbackups, pgdatabases, pgrestores, remotepgclusters]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: howdah-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [howdah.dev]
    resources: [pgclusters, pgbackups, pgdatabases, pgrestores, remotepgclusters, operatorstatuses]
    verbs: [get, list, watch]
