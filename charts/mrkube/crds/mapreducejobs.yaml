# Generated from mrkube.spec by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mapreducejobs.mrkube.io
spec:
  group: mrkube.io
  scope: Namespaced
  names:
    kind: MapReduceJob
    plural: mapreducejobs
    singular: mapreducejob
    shortNames:
    - mrj
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Step
      type: string
      jsonPath: .status.step
    - name: Maps
      type: string
      jsonPath: .status.maps
    - name: Reduces
      type: string
      jsonPath: .status.reduces
    - name: Workers
      type: integer
      jsonPath: .status.workers
    - name: Reason
      type: string
      jsonPath: .status.conditions[0].reason
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: 'A MapReduce job: input files, steps of Python functions, and an output folder.'
        type: object
        required:
        - spec
        properties:
          metadata:
            type: object
            properties:
              name:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
          spec:
            description: What the job computes, and the pods that it runs in.
            properties:
              input:
                properties:
                  paths:
                    description: 'Files, folders (read recursively) and globs: plain, s3://, gs:// or
                      az://. Found names that start with _ or . are skipped. ${name} stands for one of
                      args.'
                    items:
                      maxLength: 4096
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                  format:
                    description: 'What a record is: a line without its line end; a JSON line''s value;
                      a dict for a row of csv or parquet; or a whole file, as its contents, as an open
                      binary stream, or as a local path. Default: "lines".'
                    enum: &id001
                    - lines
                    - jsonl
                    - csv
                    - parquet
                    - file
                    - stream
                    - path
                    type: string
                  encoding:
                    description: 'A Python codec''s name, or bytes to decode nothing. Default: "utf-8".'
                    maxLength: 4096
                    minLength: 1
                    type: string
                  encodingErrors:
                    description: 'A Python error handler''s name, such as replace or surrogateescape.
                      Default: "strict".'
                    maxLength: 4096
                    minLength: 1
                    type: string
                  splitSize:
                    pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|[kMGTP]|[KMGTP]i|[eE][+-]?[0-9]{1,2})?$
                    x-kubernetes-int-or-string: true
                    description: Bytes per map task. Unset, big files are cut near 64Mi and very many
                      small ones are packed.
                  compression:
                    description: 'auto decompresses files whose names end in .gz, .bz2, .xz or .zst, except
                      for the format path. Default: "auto".'
                    enum: &id002
                    - auto
                    - none
                    type: string
                  delimiter:
                    pattern: ^[^"\r\n]$
                    type: string
                    description: For csv, the character between columns. Unset, it is a comma, and a file
                      that seems to have another is refused.
                  skipLines:
                    description: 'For csv, lines to pass over at the start of each file, such as a title.
                      Default: 0.'
                    maximum: 1000000
                    minimum: 0
                    type: integer
                  columns:
                    description: For csv, the columns' names. With these, the files have no header.
                    items:
                      maxLength: 4096
                      minLength: 1
                      type: string
                    type: array
                  batchSize:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: The first mapper gets lists of up to this many records, all of one file.
                required: &id003
                - paths
                type: object
                description: The files to read.
              moreInputs:
                description: Further inputs, as for a join across formats. The mapper tells them apart
                  by path.
                items:
                  properties:
                    paths:
                      description: 'Files, folders (read recursively) and globs: plain, s3://, gs:// or
                        az://. Found names that start with _ or . are skipped. ${name} stands for one
                        of args.'
                      items:
                        maxLength: 4096
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                    format:
                      description: 'What a record is: a line without its line end; a JSON line''s value;
                        a dict for a row of csv or parquet; or a whole file, as its contents, as an open
                        binary stream, or as a local path. Default: "lines".'
                      enum: *id001
                      type: string
                    encoding:
                      description: 'A Python codec''s name, or bytes to decode nothing. Default: "utf-8".'
                      maxLength: 4096
                      minLength: 1
                      type: string
                    encodingErrors:
                      description: 'A Python error handler''s name, such as replace or surrogateescape.
                        Default: "strict".'
                      maxLength: 4096
                      minLength: 1
                      type: string
                    splitSize:
                      pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|[kMGTP]|[KMGTP]i|[eE][+-]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                      description: Bytes per map task. Unset, big files are cut near 64Mi and very many
                        small ones are packed.
                    compression:
                      description: 'auto decompresses files whose names end in .gz, .bz2, .xz or .zst,
                        except for the format path. Default: "auto".'
                      enum: *id002
                      type: string
                    delimiter:
                      pattern: ^[^"\r\n]$
                      type: string
                      description: For csv, the character between columns. Unset, it is a comma, and a
                        file that seems to have another is refused.
                    skipLines:
                      description: 'For csv, lines to pass over at the start of each file, such as a title.
                        Default: 0.'
                      maximum: 1000000
                      minimum: 0
                      type: integer
                    columns:
                      description: For csv, the columns' names. With these, the files have no header.
                      items:
                        maxLength: 4096
                        minLength: 1
                        type: string
                      type: array
                    batchSize:
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                      description: The first mapper gets lists of up to this many records, all of one
                        file.
                  required: *id003
                  type: object
                maxItems: 100
                type: array
              args:
                description: Name to JSON value. Each is given to the functions that have a keyword-only
                  parameter of its name, and put for ${name} in paths.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              files:
                description: Name to text. They are laid in the tasks' working folder, which is on sys.path.
                type: object
                additionalProperties:
                  type: string
              requirements:
                description: Lines of a pip requirements file, installed for the job alone before its
                  tasks start. Relative paths start where the input's do.
                items:
                  maxLength: 4096
                  minLength: 1
                  type: string
                type: array
              steps:
                description: The steps, in order. Each one's pairs are the next one's input.
                items:
                  properties:
                    mapper:
                      description: 'module:function. It gets (path, record), or (key, value) in later
                        steps, and yields (key, value) pairs. Default: "identity".'
                      maxLength: 4096
                      minLength: 1
                      type: string
                    combiner:
                      maxLength: 4096
                      minLength: 1
                      type: string
                      description: module:function. Like a reducer, but runs zero or more times on the
                        map side and keeps the key.
                    reducer:
                      maxLength: 4096
                      minLength: 1
                      type: string
                      description: module:function, which gets (key, values) and yields pairs; or identity,
                        sum, min, max, count or first. Without one there is no shuffle, and each map task
                        writes a part.
                    partitions:
                      maximum: 100000
                      minimum: 1
                      type: integer
                      description: The number of reduce tasks, and of parts. Unset, it follows from the
                        input's size.
                    partitioner:
                      description: 'hash; range, with which the parts in order are one sorted whole; or
                        module:function, which gets (key, partitions) and returns a partition. Default:
                        "hash".'
                      maxLength: 4096
                      minLength: 1
                      type: string
                    sortValues:
                      description: 'Whether a key''s values arrive sorted, rather than in input order.
                        Default: false.'
                      type: boolean
                    descending:
                      description: 'Whether keys arrive in reverse order. Default: false.'
                      type: boolean
                  type: object
                maxItems: 100
                minItems: 1
                type: array
              output:
                properties:
                  path:
                    description: The folder or prefix for the parts and _SUCCESS. ${name} stands for one
                      of args.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  format:
                    description: 'text has a line for each pair: key, separator, value. jsonl and parquet
                      have a row with key and value or, where the key is None, the value as the row. frames
                      has each key and value, bytes or str, behind a 4-byte big-endian length. Default:
                      "text".'
                    enum:
                    - text
                    - jsonl
                    - parquet
                    - frames
                    type: string
                  compression:
                    description: 'gzip and zstd add their suffix to the parts'' names. Parquet uses them
                      inside its files. Default: "none".'
                    enum:
                    - none
                    - gzip
                    - zstd
                    type: string
                  separator:
                    description: 'For text, what stands between key and value. Default: "\t".'
                    maxLength: 4096
                    minLength: 1
                    type: string
                  overwrite:
                    description: 'Whether to replace an earlier result, which happens only once the new
                      one is complete. Default: false.'
                    type: boolean
                required:
                - path
                type: object
                description: Where and how the last step's pairs are written.
              tasks:
                properties:
                  maxAttempts:
                    description: 'Failures of one task before the job fails. A lost worker is not the
                      task''s failure. Default: 4.'
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  timeoutSeconds:
                    description: 'An attempt that reads, emits and counts nothing, and uses no CPU, for
                      this long has failed. Default: 600.'
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  deadlineSeconds:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: An attempt that runs for this long has failed.
                  backups:
                    description: 'Whether a straggler gets a second attempt in an idle slot, after at
                      least 10 seconds. Default: true.'
                    type: boolean
                  maxBadRecords:
                    description: 'Input records that the whole job may skip because they fail to parse,
                      raise or crash. Default: 0.'
                    maximum: 1000000
                    minimum: 0
                    type: integer
                type: object
                description: What happens when tasks fail, hang or lag.
              workers:
                description: 'The number of worker pods. Default: 2.'
                maximum: 10000
                minimum: 1
                type: integer
              resources:
                properties:
                  requests:
                    description: As on a container.
                    type: object
                    additionalProperties:
                      pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|[kMGTP]|[KMGTP]i|[eE][+-]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                  limits:
                    description: As on a container. Without a memory limit, the memory request is the
                      limit.
                    type: object
                    additionalProperties:
                      pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|[kMGTP]|[KMGTP]i|[eE][+-]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                type: object
                description: Each worker's resources, which set its slots and memory budget. 1 CPU and
                  1Gi if unset.
              image:
                maxLength: 4096
                minLength: 1
                type: string
                description: The pods' image. Unset, it is the one that the operator was installed with.
              claimName:
                maxLength: 4096
                minLength: 1
                type: string
                description: A PersistentVolumeClaim that every pod can write to. Relative paths start
                  at its root.
              env:
                description: Environment variables, as on a container.
                items:
                  properties:
                    name:
                      description: The variable's name.
                      pattern: ^[ -<>-~]+$
                      type: string
                    value:
                      pattern: ^[^\x00]*$
                      type: string
                      description: Its value, in which $(NAME) stands for an earlier variable.
                    valueFrom:
                      type: object
                      description: Where its value comes from, as on a container. A local run leaves the
                        variable alone.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                type: array
              envFrom:
                description: Secrets and ConfigMaps to take environment variables from, as on a container.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            required:
            - input
            - steps
            - output
            type: object
            x-kubernetes-validations:
            - rule: self == oldSelf
              message: a job cannot be changed; delete it and apply it again
          status:
            description: What the operator last saw of the job.
            properties:
              phase:
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                type: string
                description: Pending until the coordinator has planned the job. Succeeded and Failed are
                  final.
              step:
                type: string
                description: The current step and the number of steps, as 1/2.
              maps:
                type: string
                description: The step's finished map tasks and all of them, as 3/8.
              reduces:
                type: string
                description: The step's finished reduce tasks and all of them, as 0/10.
              workers:
                type: integer
                description: The workers that the coordinator hears from.
              image:
                type: string
                description: The pods' image. A job keeps it even if the operator is upgraded.
              startTime:
                type: string
                description: When the operator first saw the job.
              completionTime:
                type: string
                description: When the job succeeded or failed.
              observedGeneration:
                type: integer
                description: The generation of the spec that this status describes.
              conditions:
                description: Complete or Failed, once the job has ended.
                items:
                  properties:
                    type:
                      description: How the job ended.
                      enum:
                      - Complete
                      - Failed
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, in one CamelCase word.
                      type: string
                    message:
                      description: The cause and its remedy. For an error in user code, the record and
                        the traceback.
                      type: string
                    lastTransitionTime:
                      description: When the condition came to hold.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
            type: object
