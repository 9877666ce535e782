# The server, a scheduler and workers, on a PostgreSQL of your own. Replace the image's name throughout, and make the
# secret first. It also holds whatever else your settings read, such as a model's key:
#   kubectl create secret generic reach-ci --from-env-file=.env
# with AGENT_REACH_DATABASE_URL and AGENT_REACH_SERVER_TOKEN in .env.
apiVersion: v1
kind: ConfigMap
metadata:
  name: reach-ci
data:
  # Your recipes go here too, each under its file's name.
  agent_reach.yaml: |
    schedules:
      - {name: news, recipe: hn-digest, cron: "0 8 * * *"}
---
apiVersion: v1
kind: Service
metadata:
  name: reach-ci
spec:
  selector: {app: reach-ci, role: server}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reach-ci-server
  labels: {app: reach-ci}
spec:
  replicas: 1
  selector:
    matchLabels: {app: reach-ci, role: server}
  template:
    metadata:
      labels: {app: reach-ci, role: server}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      # A ConfigMap's files are links to another path in each pod, and tasks and jobs know a recipe by its real path.
      initContainers:
        - name: copy
          image: registry.example/reach-ci:TAG
          command: [sh, -c, "cp --dereference /config/* /work/"]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: project, mountPath: /work}
      containers:
        - name: server
          image: registry.example/reach-ci:TAG
          args: [serve, --host, 0.0.0.0, --enable-metrics, --expose, hn-digest]
          envFrom:
            - secretRef: {name: reach-ci}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: project, mountPath: /work, readOnly: true}
            - {name: home, mountPath: /var/lib/reach-ci}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: reach-ci}}
        - {name: project, emptyDir: {}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reach-ci-scheduler
  labels: {app: reach-ci}
spec:
  replicas: 1
  selector:
    matchLabels: {app: reach-ci, role: scheduler}
  template:
    metadata:
      labels: {app: reach-ci, role: scheduler}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - name: copy
          image: registry.example/reach-ci:TAG
          command: [sh, -c, "cp --dereference /config/* /work/"]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: project, mountPath: /work}
      containers:
        - name: scheduler
          image: registry.example/reach-ci:TAG
          args: [schedule, run, --alive-file, /tmp/alive]
          envFrom:
            - secretRef: {name: reach-ci}
          livenessProbe:
            exec: {command: [sh, -c, "find /tmp/alive -mmin -3 | grep -q ."]}
            initialDelaySeconds: 60
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: project, mountPath: /work, readOnly: true}
            - {name: home, mountPath: /var/lib/reach-ci}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: reach-ci}}
        - {name: project, emptyDir: {}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reach-ci-worker
  labels: {app: reach-ci}
spec:
  replicas: 2
  selector:
    matchLabels: {app: reach-ci, role: worker}
  template:
    metadata:
      labels: {app: reach-ci, role: worker}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - name: copy
          image: registry.example/reach-ci:TAG
          command: [sh, -c, "cp --dereference /config/* /work/"]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: project, mountPath: /work}
      containers:
        - name: worker
          image: registry.example/reach-ci:TAG
          args: [worker]
          envFrom:
            - secretRef: {name: reach-ci}
          env:
            # A pod's own name changes each time, and state is kept for each host.
            - name: AGENT_REACH_HOST
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          startupProbe:
            exec: {command: [agent-reach, worker, --check]}
            timeoutSeconds: 10
            failureThreshold: 12
          # It passes during a database outage too, which a restart would not cure.
          livenessProbe:
            exec: {command: [agent-reach, worker, --check]}
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: project, mountPath: /work, readOnly: true}
            - {name: home, mountPath: /var/lib/reach-ci}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: reach-ci}}
        - {name: project, emptyDir: {}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
