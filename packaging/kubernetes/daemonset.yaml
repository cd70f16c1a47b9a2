# rdmascoped on every Linux node. Push the image of `make image` to your registry, and name it
# in both places below. docs/installing.md explains each privilege.
apiVersion: v1
kind: Namespace
metadata:
  name: rdmascope
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rdmascope
  namespace: rdmascope
data:
  rdmascoped.conf: |
    [api]
    # For Prometheus. Whoever can reach the node's port then sees every pod's name and traffic.
    ;listen = :9883
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdmascope
  namespace: rdmascope
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rdmascope
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rdmascope
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      # GPU nodes are usually tainted, and a drained one is the most interesting.
      tolerations:
        - operator: Exists
      # The module answers only in the host's network, and names processes by the host's ids.
      hostNetwork: true
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        # Kubernetes gives capabilities to no other user.
        runAsUser: 0
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # ACS settings take SYS_ADMIN to read. Leave this out and `topo` lacks only those.
        - name: snapshot-pci
          image: rdmascope:0.1.0
          command: [sh, -c, "rdmascoped --snapshot-pci || true"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN]
          volumeMounts:
            - {name: run, mountPath: /run/rdmascope}
      containers:
        - name: rdmascoped
          image: rdmascope:0.1.0
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [NET_ADMIN]
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 1Gi}
          livenessProbe:
            exec:
              command: [rdmascope, status]
            periodSeconds: 60
            timeoutSeconds: 10
          volumeMounts:
            - {name: settings, mountPath: /etc/rdmascope, readOnly: true}
            - {name: run, mountPath: /run/rdmascope}
            - {name: state, mountPath: /var/lib/rdmascope}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
      volumes:
        - {name: settings, configMap: {name: rdmascope}}
        - {name: run, hostPath: {path: /run/rdmascope, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/rdmascope, type: DirectoryOrCreate}}
        # To find which pod a process is in, from inside a cgroup namespace.
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        # For pods' names, which are in the names of its directories.
        - {name: pod-logs, hostPath: {path: /var/log/pods, type: Directory}}
