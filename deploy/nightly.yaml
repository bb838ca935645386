# Each night, counts the words of all logs so far. With the cache, only the new logs are read.
# A job that has ended is kept for a week.
# Put your mrkube image for mrkube:0.2.0.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "30 2 * * *"
  timeZone: Etc/UTC
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          serviceAccountName: nightly
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: submit
              image: mrkube:0.2.0
              command: [sh, -ec]
              # With the day in its name, no day's job is made twice.
              args:
                - |
                  day=`date --utc --date yesterday +%F`
                  mrkube submit /job/job.yaml --name "nightly-$day" --arg "day=$day"
              volumeMounts: [{name: job, mountPath: /job}]
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
          volumes: [{name: job, configMap: {name: nightly}}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: nightly
data:
  job.yaml: |
    apiVersion: mrkube.io/v1alpha1
    kind: MapReduceJob
    metadata:
      name: nightly
    spec:
      claimName: data
      activeDeadlineSeconds: 21600
      ttlSecondsAfterFinished: 604800
      input:
        paths: [logs]
      files:
        job.py: |
          def words(path, line):
              for word in line.split():
                  yield word, 1
      steps:
        - mapper: job:words
          reducer: sum
      output:
        path: out/nightly/${day}
      cache: cache/nightly
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly
rules:
  - apiGroups: [mrkube.io]
    resources: [mapreducejobs]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly}
subjects: [{kind: ServiceAccount, name: nightly}]
