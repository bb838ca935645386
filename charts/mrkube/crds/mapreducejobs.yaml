# Generated from mrkube.spec by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mapreducejobs.mrkube.io}
spec:
  group: mrkube.io
  scope: Namespaced
  names:
    kind: MapReduceJob
    plural: mapreducejobs
    singular: mapreducejob
    shortNames: [mrj]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.workers, statusReplicasPath: .status.workers}
    additionalPrinterColumns:
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Step, type: string, jsonPath: .status.step}
    - {name: Maps, type: string, jsonPath: .status.maps}
    - {name: Reduces, type: string, jsonPath: .status.reduces}
    - {name: Workers, type: integer, jsonPath: .status.workers}
    - {name: Reason, type: string, jsonPath: .status.reason}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: .status.message, priority: 1}
    schema:
      openAPIV3Schema:
        description: 'A MapReduce job: input files, steps of functions or commands, and an output folder.'
        type: object
        required: [spec]
        properties:
          metadata: {type: object, properties: {name: {maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$', type: string}}}
          spec:
            description: What the job computes, and the pods that it runs in.
            properties:
              input:
                properties:
                  name: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_-]*$', type: string, description: 'With a name, it is read only by the steps that have that name in from.'}
                  paths: {description: "Files, folders (read recursively) and globs: plain, s3://, gs:// or az:// (also as s3a://, abfss:// and the like), or a file's https:// URL. Found names that start with _ or . are skipped. ${name} stands for one of args.", items: {allOf: [{anyOf: [{pattern: '^(s3|s3a|s3n|gs|gcs|az|abfs|abfss|wasb|wasbs)://[^/*?[]+(/|$)|^https?://[^/?#]'}, {not: {pattern: '^\w+://'}}]}], maxLength: 4096, minLength: 1, not: {pattern: \x00}, type: string}, minItems: 1, type: array}
                  format: {description: 'What a record is: a line without its line end; a JSON line''s value; a dict for a row of csv or parquet; or a whole file, as its contents, as an open binary stream, or as a local path. Default: "lines".', enum: [lines, jsonl, csv, parquet, file, stream, path], type: string}
                  encoding: {description: 'A Python codec''s name, or bytes to decode nothing. Default: "utf-8".', maxLength: 4096, minLength: 1, type: string}
                  encodingErrors: {description: 'A Python error handler''s name, such as replace or surrogateescape. Default: "strict".', maxLength: 4096, minLength: 1, type: string}
                  splitSize:
                    allOf:
                    - {pattern: '^[0.]*[1-9]'}
                    minimum: 1
                    pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|[kMGTP]|[KMGTP]i|[eE][+-]?[0-9]{1,2})?$
                    x-kubernetes-int-or-string: true
                    description: Bytes per map task. Unset, files are cut to keep slots busy, and very many small ones are packed.
                  compression: {description: 'auto goes by a file''s suffix, such as .gz, and reads the files in a .tar or .zip. A codec''s name is for files without its suffix. none takes each file as it is stored. Default: "auto".', enum: [auto, none, gzip, bzip2, xz, zstd, lz4, deflate], type: string}
                  delimiter: {maxLength: 1, pattern: '^[^"\r\n]$', type: string, description: "For csv, the character between columns. Unset, each file's name and first lines tell it, and a file that two fit is refused."}
                  quote: {maxLength: 4, pattern: '^([^\r\n]|none)$', type: string, description: 'For csv, the character around a field that holds delimiters or line breaks, or none if quotes are just text. Unset, it is a double quote, and a file in which stray ones seem to join rows is refused.'}
                  escape: {maxLength: 1, pattern: '^[^\r\n]$', type: string, description: "For csv, the character before a quote that is text, such as Spark's backslash. With quote: none, it escapes delimiters and line breaks, as for PostgreSQL and MySQL. Unset, a quote that is text is doubled."}
                  skipLines: {description: 'For csv, lines to pass over at the start of each file, such as a title. Default: 0.', maximum: 1000000, minimum: 0, type: integer}
                  columns: {description: "For csv, the columns' names. With these, the files have no header.", items: {maxLength: 4096, minLength: 1, type: string}, type: array}
                  header: {type: boolean, description: 'For csv, says that each file has a header. Unset, files that seem to lack one are refused.', enum: [true]}
                  batchSize: {maximum: 2147483647, minimum: 1, type: integer, description: 'The mapper gets batches of up to this many records, all of one file.'}
                  batchFormat: {description: 'With arrow, a batch is a pyarrow.RecordBatch, and batchSize is optional. Default: "list".', enum: [list, arrow], type: string}
                  select: {description: 'For parquet, csv and jsonl, the columns to read. Unset, all are.', items: {maxLength: 4096, minLength: 1, type: string}, type: array}
                required: [paths]
                type: object
                description: The files to read.
                x-kubernetes-validations:
                - rule: "self.?format.orValue('lines') in ['lines', 'jsonl', 'csv', 'file'] || (!has(self.encoding) || self.encoding == 'utf-8') && (!has(self.encodingErrors) || self.encodingErrors == 'strict')"
                  message: encoding or encodingErrors has no effect on this format, only on lines, jsonl, csv, file
                - rule: "self.?format.orValue('lines') in ['csv'] || (!has(self.delimiter)) && (!has(self.quote)) && (!has(self.escape)) && (!has(self.skipLines) || self.skipLines == 0) && (!has(self.columns) || self.columns == []) && (!has(self.header))"
                  message: delimiter, quote, escape, skipLines, columns or header has no effect on this format, only on csv
                - fieldPath: .batchFormat
                  rule: "self.?format.orValue('lines') in ['lines', 'jsonl', 'csv', 'parquet'] || (!has(self.batchFormat) || self.batchFormat == 'list')"
                  message: has no effect on this format, only on lines, jsonl, csv, parquet
                - fieldPath: .select
                  rule: "self.?format.orValue('lines') in ['jsonl', 'csv', 'parquet'] || (!has(self.select) || self.select == [])"
                  message: has no effect on this format, only on jsonl, csv, parquet
                - fieldPath: .encoding
                  rule: "self.?encoding.orValue('') != 'bytes' || !(self.?format.orValue('lines') in ['csv', 'jsonl'])"
                  message: this format needs a text encoding, such as latin-1
                - fieldPath: .compression
                  rule: "!(self.?compression.orValue('') in ['gzip', 'bzip2', 'xz', 'zstd', 'lz4', 'deflate']) || !(self.?format.orValue('lines') in ['parquet', 'path'])"
                  message: a codec has no effect on this format
                - {fieldPath: .header, rule: '!has(self.header) || !has(self.columns) || size(self.columns) == 0', message: has no effect with columns; skipLines passes over a header}
                - {fieldPath: .quote, rule: '!has(self.delimiter) || !has(self.quote) || self.quote != self.delimiter', message: the delimiter cannot be the quote or the escape too}
                - {fieldPath: .escape, rule: '!has(self.delimiter) || !has(self.escape) || self.escape != self.delimiter', message: the delimiter cannot be the quote or the escape too}
              moreInputs:
                description: Further inputs, each with the fields of input.
                items: {properties: {name: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_-]*$', type: string, description: As for input.}, paths: {description: As for input., items: {allOf: [{anyOf: [{pattern: '^(s3|s3a|s3n|gs|gcs|az|abfs|abfss|wasb|wasbs)://[^/*?[]+(/|$)|^https?://[^/?#]'}, {not: {pattern: '^\w+://'}}]}], maxLength: 4096, minLength: 1, not: {pattern: \x00}, type: string}, minItems: 1, type: array}, format: {description: As for input., enum: [lines, jsonl, csv, parquet, file, stream, path], type: string}, encoding: {description: As for input., maxLength: 4096, minLength: 1, type: string}, encodingErrors: {description: As for input., maxLength: 4096, minLength: 1, type: string}, splitSize: {allOf: [{pattern: '^[0.]*[1-9]'}], minimum: 1, pattern: '^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|[kMGTP]|[KMGTP]i|[eE][+-]?[0-9]{1,2})?$', x-kubernetes-int-or-string: true, description: As for input.}, compression: {description: As for input., enum: [auto, none, gzip, bzip2, xz, zstd, lz4, deflate], type: string}, delimiter: {maxLength: 1, pattern: '^[^"\r\n]$', type: string, description: As for input.}, quote: {maxLength: 4, pattern: '^([^\r\n]|none)$', type: string, description: As for input.}, escape: {maxLength: 1, pattern: '^[^\r\n]$', type: string, description: As for input.}, skipLines: {description: As for input., maximum: 1000000, minimum: 0, type: integer}, columns: {description: As for input., items: {maxLength: 4096, minLength: 1, type: string}, type: array}, header: {type: boolean, description: As for input., enum: [true]}, batchSize: {maximum: 2147483647, minimum: 1, type: integer, description: As for input.}, batchFormat: {description: As for input., enum: [list, arrow], type: string}, select: {description: As for input., items: {maxLength: 4096, minLength: 1, type: string}, type: array}}, required: [paths], type: object, x-kubernetes-validations: [{rule: "self.?format.orValue('lines') in ['lines', 'jsonl', 'csv', 'file'] || (!has(self.encoding) || self.encoding == 'utf-8') && (!has(self.encodingErrors) || self.encodingErrors == 'strict')", message: 'encoding or encodingErrors has no effect on this format, only on lines, jsonl, csv, file'}, {rule: "self.?format.orValue('lines') in ['csv'] || (!has(self.delimiter)) && (!has(self.quote)) && (!has(self.escape)) && (!has(self.skipLines) || self.skipLines == 0) && (!has(self.columns) || self.columns == []) && (!has(self.header))", message: 'delimiter, quote, escape, skipLines, columns or header has no effect on this format, only on csv'}, {fieldPath: .batchFormat, rule: "self.?format.orValue('lines') in ['lines', 'jsonl', 'csv', 'parquet'] || (!has(self.batchFormat) || self.batchFormat == 'list')", message: 'has no effect on this format, only on lines, jsonl, csv, parquet'}, {fieldPath: .select, rule: "self.?format.orValue('lines') in ['jsonl', 'csv', 'parquet'] || (!has(self.select) || self.select == [])", message: 'has no effect on this format, only on jsonl, csv, parquet'}, {fieldPath: .encoding, rule: "self.?encoding.orValue('') != 'bytes' || !(self.?format.orValue('lines') in ['csv', 'jsonl'])", message: 'this format needs a text encoding, such as latin-1'}, {fieldPath: .compression, rule: "!(self.?compression.orValue('') in ['gzip', 'bzip2', 'xz', 'zstd', 'lz4', 'deflate']) || !(self.?format.orValue('lines') in ['parquet', 'path'])", message: a codec has no effect on this format}, {fieldPath: .header, rule: '!has(self.header) || !has(self.columns) || size(self.columns) == 0', message: has no effect with columns; skipLines passes over a header}, {fieldPath: .quote, rule: '!has(self.delimiter) || !has(self.quote) || self.quote != self.delimiter', message: the delimiter cannot be the quote or the escape too}, {fieldPath: .escape, rule: '!has(self.delimiter) || !has(self.escape) || self.escape != self.delimiter', message: the delimiter cannot be the quote or the escape too}]}
                maxItems: 100
                type: array
              args: {description: 'Name to JSON value. Each is given to the functions that have a keyword-only parameter of its name, put for ${name} in paths, and an environment variable of streaming commands.', type: object, x-kubernetes-preserve-unknown-fields: true}
              files: {description: "Name to text. They are laid in the tasks' working folder, which is on sys.path.", maxProperties: 10000, type: object, additionalProperties: {type: string}}
              binaryFiles: {description: 'Name to Base64, for files that are not text. They are laid beside files.', maxProperties: 10000, type: object, additionalProperties: {pattern: '^[A-Za-z0-9+/=\s]*$', type: string}}
              include: {description: "Files and folders of code, laid beside files under their last names. mrkube submit packs them. After kubectl apply, they start where the input's paths do.", items: {allOf: [{anyOf: [{pattern: '^(s3|s3a|s3n|gs|gcs|az|abfs|abfss|wasb|wasbs)://[^/*?[]+(/|$)|^https?://[^/?#]'}, {not: {pattern: '^\w+://'}}]}], maxLength: 4096, minLength: 1, not: {pattern: \x00}, type: string}, maxItems: 100, type: array}
              sideInputs: {description: 'Name to a file or folder in storage, of any size. It appears beside files, read-only.', maxProperties: 100, type: object, additionalProperties: {allOf: [{anyOf: [{pattern: '^(s3|s3a|s3n|gs|gcs|az|abfs|abfss|wasb|wasbs)://[^/*?[]+(/|$)|^https?://[^/?#]'}, {not: {pattern: '^\w+://'}}]}], maxLength: 4096, minLength: 1, not: {pattern: \x00}, type: string}}
              requirements: {description: "Lines of a pip requirements file, installed for the job alone before its tasks start. Relative paths start where the input's do.", items: {maxLength: 4096, minLength: 1, type: string}, type: array}
              steps:
                description: The steps, in the order in which they run.
                items:
                  properties:
                    name: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_-]*$', type: string, description: 'What the step is called in from, in counters and in the status. Unset, it is step1, step2 and so on.'}
                    from: {items: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_-]*$', type: string}, maxItems: 16, minItems: 1, type: array, description: "Its sources: named inputs, earlier steps and their side outputs. A key's values arrive source by source, in this order. Unset, it is the step before or, for the first step, the inputs without a name."}
                    mapper: {description: 'module:function. It gets (path, record), or (key, value) in later steps, and yields (key, value) pairs. Default: "identity".', maxLength: 4096, minLength: 1, type: string}
                    mappers: {description: 'Source to module:function or identity, for sources that should not go through mapper.', maxProperties: 16, type: object, additionalProperties: {maxLength: 4096, minLength: 1, type: string}}
                    batchSize: {maximum: 2147483647, minimum: 1, type: integer, description: 'For pairs from earlier steps, the mapper gets (keys, values) of up to this many.'}
                    batchFormat: {description: 'With arrow, keys and values are Arrow arrays, and batchSize is optional. Default: "list".', enum: [list, arrow], type: string}
                    combiner: {maxLength: 4096, minLength: 1, type: string, description: 'module:function. Like a reducer, but runs zero or more times on the map side and keeps the key.'}
                    reducer: {maxLength: 4096, minLength: 1, type: string, description: 'module:function, which gets (key, values) and yields pairs; or identity, sum, min, max, count or first. Without one there is no shuffle, and each split makes a part.'}
                    join: {description: 'Whether the reducer gets the key and then one argument for each source: lists, and for the last source an iterator of any length. Default: false.', type: boolean}
                    sideOutputs: {description: 'Names to which the mapper and the reducer may yield name, key, value.', items: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_-]*$', type: string}, maxItems: 16, type: array}
                    broadcast: {description: Earlier steps or side outputs. Each is given as a dict to the functions that have a keyword-only parameter of its name., items: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_-]*$', type: string}, maxItems: 16, type: array}
                    repeat:
                      properties:
                        atMost: {description: 'The number of rounds or, with while, the most. From the second round on, the round before takes the place of the first source.', maximum: 1000, minimum: 1, type: integer}
                        while: {maxLength: 200, minLength: 1, type: string, description: "A counter. Another round follows while this round's total is above 0. If atMost comes first, the job fails, and a higher one resumes it."}
                        startAt: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_-]*$', type: string, description: 'An earlier step, for a loop of several. Unset, only this step is repeated.'}
                      required: [atMost]
                      type: object
                      description: Makes a loop that ends with this step.
                    streaming:
                      properties:
                        mapper: {maxLength: 30000, pattern: '^\s*[^\s\x00][^\x00]*$', type: string, description: 'A bash command that reads lines and prints lines. Without one, lines pass as they are.'}
                        combiner: {maxLength: 30000, pattern: '^\s*[^\s\x00][^\x00]*$', type: string, description: 'Like the reducer, but runs on the map side, and prints lines such as it reads.'}
                        reducer: {maxLength: 30000, pattern: '^\s*[^\s\x00][^\x00]*$', type: string, description: 'A bash command that reads lines of key, tab and value, sorted by key. cat keeps them as they are. Without one there is no shuffle.'}
                        separator: {description: 'What ends the key in a line that the mapper prints. Default: "\t".', maxLength: 64, pattern: '^[^\n]+$', type: string}
                        keyFields: {description: 'The key ends at this many separators. A line with fewer is all key. Default: 1.', maximum: 2147483647, minimum: 1, type: integer}
                        fieldSeparator: {description: 'What stands between the key''s fields, for partitionBy and sortBy. Default: "\t".', maxLength: 64, pattern: '^[^\n]+$', type: string}
                        partitionBy: {maxLength: 256, pattern: '^ *((-k *[1-9][0-9]{0,8}(\.[1-9][0-9]{0,8})?[nr]*(,[1-9][0-9]{0,8}(\.[0-9]{1,9})?[nr]*)?|-[nr]+)( +|$))+$', type: string, description: 'The fields of the key that choose its partition, as in -k1,2. Unset, all of it does.'}
                        sortBy: {maxLength: 256, pattern: '^ *((-k *[1-9][0-9]{0,8}(\.[1-9][0-9]{0,8})?[nr]*(,[1-9][0-9]{0,8}(\.[0-9]{1,9})?[nr]*)?|-[nr]+)( +|$))+$', type: string, description: 'The order of keys, as for sort: -k2,2nr -k1,1. Unset, they are compared as bytes.'}
                      type: object
                      description: Shell commands in place of the three functions, as in Hadoop Streaming.
                      x-kubernetes-validations:
                      - {rule: has(self.reducer) || (!has(self.combiner)) && (!has(self.separator) || self.separator == '\t') && (!has(self.keyFields) || self.keyFields == 1) && (!has(self.fieldSeparator) || self.fieldSeparator == '\t') && (!has(self.partitionBy)) && (!has(self.sortBy)), message: 'combiner, separator, keyFields, fieldSeparator, partitionBy or sortBy needs a reducer; cat keeps the lines'}
                      - {fieldPath: .fieldSeparator, rule: has(self.partitionBy) || has(self.sortBy) || !has(self.fieldSeparator) || self.fieldSeparator == '\t', message: has no effect without partitionBy or sortBy}
                    partitions: {maximum: 100000, minimum: 1, type: integer, description: 'The number of reduce tasks, and of parts. Unset, it follows from what the step reads.'}
                    partitioner: {description: 'hash; range, with which the parts in order are one sorted whole; or module:function, which gets (key, partitions) and returns a partition. Default: "hash".', maxLength: 4096, minLength: 1, type: string}
                    sortValues: {description: "Whether a key's values arrive sorted, rather than in input order. Default: false.", type: boolean}
                    descending: {description: 'Whether keys arrive in reverse order. Default: false.', type: boolean}
                  type: object
                  x-kubernetes-validations:
                  - {fieldPath: .mapper, rule: '!has(self.mapper) || self.mapper.matches(r''^(identity|[\pL\pN_-]+(\.[\pL\pN_-]+)*:[\pL\pN_]+(\.[\pL\pN_]+)*)$'')', message: 'must be module:function (as job:mapper) or identity'}
                  - {fieldPath: .combiner, rule: '!has(self.combiner) || self.combiner.matches(r''^([\pL\pN_-]+(\.[\pL\pN_-]+)*:[\pL\pN_]+(\.[\pL\pN_]+)*)$'')', message: 'must be module:function (as job:combiner)'}
                  - {fieldPath: .reducer, rule: '!has(self.reducer) || self.reducer.matches(r''^(identity|sum|min|max|count|first|[\pL\pN_-]+(\.[\pL\pN_-]+)*:[\pL\pN_]+(\.[\pL\pN_]+)*)$'')', message: 'must be module:function (as job:reducer) or identity or sum or min or max or count or first'}
                  - {fieldPath: .partitioner, rule: '!has(self.partitioner) || self.partitioner.matches(r''^(hash|range|[\pL\pN_-]+(\.[\pL\pN_-]+)*:[\pL\pN_]+(\.[\pL\pN_]+)*)$'')', message: 'must be module:function (as job:partitioner) or hash or range'}
                  - rule: "has(self.reducer) || has(self.streaming) && has(self.streaming.reducer) || (!has(self.combiner)) && (!has(self.partitions)) && (!has(self.partitioner) || self.partitioner == 'hash') && (!has(self.sortValues) || self.sortValues == false) && (!has(self.descending) || self.descending == false)"
                    message: combiner, partitions, partitioner, sortValues or descending needs a reducer; identity, or cat for streaming, keeps the pairs as they are
                  - fieldPath: .combiner
                    rule: "!(self.?reducer.orValue('') in ['sum', 'min', 'max', 'count', 'first']) || !has(self.combiner)"
                    message: this reducer combines by itself; remove the field
                  - fieldPath: .sortValues
                    rule: "!(self.?reducer.orValue('') in ['sum', 'min', 'max', 'count', 'first']) || !has(self.sortValues) || self.sortValues == false"
                    message: this reducer combines by itself; remove the field
                  - fieldPath: .join
                    rule: "!self.?join.orValue(false) || has(self.from) && size(self.from) > 1 && has(self.reducer) && self.reducer.contains(':')"
                    message: needs two or more sources in from, and a function as the reducer
                  - {fieldPath: .join, rule: '!self.?join.orValue(false) || !has(self.combiner)', message: cannot have a combiner; combine a source in the step that makes it}
                  - fieldPath: .mapper
                    rule: "!(has(self.batchSize) || self.?batchFormat.orValue('list') != 'list') || self.?mapper.orValue('identity') != 'identity' || has(self.mappers)"
                    message: a step with batches needs a function as its mapper
                  - {fieldPath: .mappers, rule: '!has(self.streaming) || !has(self.mappers) || size(self.mappers) == 0', message: 'is for functions, and a streaming step has none'}
                  - {fieldPath: .sideOutputs, rule: '!has(self.streaming) || !has(self.sideOutputs) || size(self.sideOutputs) == 0', message: 'is for functions, and a streaming step has none'}
                  - {fieldPath: .broadcast, rule: '!has(self.streaming) || !has(self.broadcast) || size(self.broadcast) == 0', message: 'is for functions, and a streaming step has none'}
                  - fieldPath: .streaming
                    rule: "!has(self.streaming) || self.?mapper.orValue('identity') == 'identity' && !has(self.combiner) && !has(self.reducer) && self.?partitioner.orValue('hash') in ['hash', 'range']"
                    message: a streaming step has no functions; give them a step of their own
                  - fieldPath: .partitioner
                    rule: "!has(self.streaming) || !has(self.streaming.partitionBy) || self.?partitioner.orValue('hash') != 'range'"
                    message: range goes by the whole key; remove it, or partitionBy
                maxItems: 100
                minItems: 1
                type: array
              output:
                properties:
                  from: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_-]*$', type: string, description: 'A step or a side output. Unset, it is the last step; each of moreOutputs must set it.'}
                  path: {allOf: [{anyOf: [{pattern: '^(s3|s3a|s3n|gs|gcs|az|abfs|abfss|wasb|wasbs)://[^/*?[]+(/|$)'}, {not: {pattern: '^\w+://'}}]}], description: 'The folder or prefix for the parts and _SUCCESS: plain, or in an object store, as for input.paths. It cannot be https://. ${name} stands for one of args.', maxLength: 4096, minLength: 1, not: {pattern: \x00}, type: string}
                  format: {description: 'text has a line for each pair: key, separator, value. jsonl, csv and parquet have a row with key and value or, where the key is None, the value as the row. frames has each key and value, bytes or str, behind a 4-byte big-endian length. Default: "text".', enum: [text, jsonl, csv, parquet, frames], type: string}
                  partitionBy: {description: 'Fields of the rows, which become name=value folders.', items: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_]*$', type: string}, maxItems: 8, type: array}
                  schema: {maxLength: 4096, minLength: 1, type: string, description: 'For parquet, module:NAME of a pyarrow.Schema. Unset, it is found from the rows.'}
                  compression: {description: 'gzip and zstd add their suffix to the parts'' names. Parquet uses them inside its files. Default: "none".', enum: [none, gzip, zstd], type: string}
                  separator: {description: 'For text, what stands between key and value. Default: "\t".', maxLength: 4096, minLength: 1, type: string}
                  partNames: {description: 'mrkube names the parts mr-out-0 and onward, and hadoop part-00000 and onward. Default: "mrkube".', enum: [mrkube, hadoop], type: string}
                  overwrite: {description: 'Whether to replace an earlier result, which happens only once the new one is complete. Default: false.', type: boolean}
                required: [path]
                type: object
                description: Where and how the result is written.
                x-kubernetes-validations:
                - {fieldPath: .separator, rule: 'self.?separator.orValue(''\t'') == ''\t'' || self.?format.orValue(''text'') == ''text''', message: 'has no effect on this format, only on text'}
                - {fieldPath: .separator, rule: '!has(self.separator) || !self.separator.matches(r''[\r\n]'')', message: cannot contain a line break}
                - fieldPath: .schema
                  rule: "!has(self.schema) || self.?format.orValue('text') == 'parquet'"
                  message: has no effect on this format
                - fieldPath: .partitionBy
                  rule: "!has(self.partitionBy) || size(self.partitionBy) == 0 || self.?format.orValue('text') in ['jsonl', 'csv', 'parquet']"
                  message: needs the format jsonl, csv or parquet
              moreOutputs:
                description: Further results, each with the fields of output and a folder of its own. Nothing appears in any until every task is done, and the _SUCCESS of output comes last.
                items: {properties: {from: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_-]*$', type: string, description: As for output.}, path: {allOf: [{anyOf: [{pattern: '^(s3|s3a|s3n|gs|gcs|az|abfs|abfss|wasb|wasbs)://[^/*?[]+(/|$)'}, {not: {pattern: '^\w+://'}}]}], description: As for output., maxLength: 4096, minLength: 1, not: {pattern: \x00}, type: string}, format: {description: As for output., enum: [text, jsonl, csv, parquet, frames], type: string}, partitionBy: {description: As for output., items: {maxLength: 63, pattern: '^[A-Za-z][A-Za-z0-9_]*$', type: string}, maxItems: 8, type: array}, schema: {maxLength: 4096, minLength: 1, type: string, description: As for output.}, compression: {description: As for output., enum: [none, gzip, zstd], type: string}, separator: {description: As for output., maxLength: 4096, minLength: 1, type: string}, partNames: {description: As for output., enum: [mrkube, hadoop], type: string}, overwrite: {description: As for output., type: boolean}}, required: [path], type: object, x-kubernetes-validations: [{fieldPath: .separator, rule: 'self.?separator.orValue(''\t'') == ''\t'' || self.?format.orValue(''text'') == ''text''', message: 'has no effect on this format, only on text'}, {fieldPath: .separator, rule: '!has(self.separator) || !self.separator.matches(r''[\r\n]'')', message: cannot contain a line break}, {fieldPath: .schema, rule: "!has(self.schema) || self.?format.orValue('text') == 'parquet'", message: has no effect on this format}, {fieldPath: .partitionBy, rule: "!has(self.partitionBy) || size(self.partitionBy) == 0 || self.?format.orValue('text') in ['jsonl', 'csv', 'parquet']", message: 'needs the format jsonl, csv or parquet'}]}
                maxItems: 16
                type: array
              tasks:
                properties:
                  maxAttempts: {description: "Failures of one task before the job fails. A lost worker is not the task's failure. Default: 4.", maximum: 2147483647, minimum: 1, type: integer}
                  timeoutSeconds: {description: "After this long at one record, an attempt's stack is shown. If it has been idle, it has failed. Default: 600.", maximum: 2147483647, minimum: 1, type: integer}
                  deadlineSeconds: {maximum: 2147483647, minimum: 1, type: integer, description: An attempt that runs for this long has failed.}
                  backups: {description: 'Whether a straggler gets a second attempt in an idle slot, after at least 10 seconds. Default: true.', type: boolean}
                  maxBadRecords: {description: 'Input records that the whole job may skip because they fail to parse, raise or crash. Default: 0.', maximum: 1000000, minimum: 0, type: integer}
                type: object
                description: What happens when tasks fail, hang or lag.
              resume: {description: 'What a new run takes over from an unfinished one. auto keeps work whose code, input and dependencies are unchanged, except in a step whose code failed the job. always keeps that too, and never keeps nothing. Default: "auto".', enum: [auto, always, never], type: string}
              workers: {description: 'The number of worker pods. It can be changed in mid-job, as by kubectl scale. Default: 2.', maximum: 10000, minimum: 1, type: integer, default: 2}
              resources:
                properties:
                  requests: {description: As on a container., maxProperties: 100, type: object, additionalProperties: {allOf: [{pattern: '^[0.]*[1-9]'}], minimum: 1, pattern: '^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|[kMGTP]|[KMGTP]i|[eE][+-]?[0-9]{1,2})?$', x-kubernetes-int-or-string: true}}
                  limits: {description: 'As on a container. Without a memory limit, the memory request is the limit.', maxProperties: 100, type: object, additionalProperties: {allOf: [{pattern: '^[0.]*[1-9]'}], minimum: 1, pattern: '^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|[kMGTP]|[KMGTP]i|[eE][+-]?[0-9]{1,2})?$', x-kubernetes-int-or-string: true}}
                type: object
                description: "Each worker's resources, which set its slots and memory budget. 1 CPU and 1Gi if unset. A change replaces the workers, and repeats no finished task."
                x-kubernetes-validations:
                - fieldPath: .requests
                  rule: "!self.?requests[?'cpu'].hasValue() || !self.?limits[?'cpu'].hasValue() || !(type(self.requests['cpu']) == int ? quantity('0').add(int(self.requests['cpu'])) : quantity(self.requests['cpu'])).isGreaterThan((type(self.limits['cpu']) == int ? quantity('0').add(int(self.limits['cpu'])) : quantity(self.limits['cpu'])))"
                  message: the cpu request is above its limit
                - fieldPath: .requests
                  rule: "!self.?requests[?'memory'].hasValue() || !self.?limits[?'memory'].hasValue() || !(type(self.requests['memory']) == int ? quantity('0').add(int(self.requests['memory'])) : quantity(self.requests['memory'])).isGreaterThan((type(self.limits['memory']) == int ? quantity('0').add(int(self.limits['memory'])) : quantity(self.limits['memory'])))"
                  message: the memory request is above its limit
                - fieldPath: .requests
                  rule: "!self.?requests[?'ephemeral-storage'].hasValue() || !self.?limits[?'ephemeral-storage'].hasValue() || !(type(self.requests['ephemeral-storage']) == int ? quantity('0').add(int(self.requests['ephemeral-storage'])) : quantity(self.requests['ephemeral-storage'])).isGreaterThan((type(self.limits['ephemeral-storage']) == int ? quantity('0').add(int(self.limits['ephemeral-storage'])) : quantity(self.limits['ephemeral-storage'])))"
                  message: the ephemeral-storage request is above its limit
                - fieldPath: .limits
                  rule: "!self.?limits.?memory.hasValue() || !(type(self.limits['memory']) == int ? quantity('0').add(int(self.limits['memory'])) : quantity(self.limits['memory'])).isLessThan(quantity('128Mi'))"
                  message: a worker needs at least 128Mi of memory
                - fieldPath: .limits
                  rule: "!has(self.limits) || self.limits.all(name, name.matches(r'^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$'))"
                  message: has an unknown resource; try cpu, memory or example.com/gpu
                - fieldPath: .requests
                  rule: "self.?limits.?memory.hasValue() || !self.?requests.?memory.hasValue() || !(type(self.requests['memory']) == int ? quantity('0').add(int(self.requests['memory'])) : quantity(self.requests['memory'])).isLessThan(quantity('128Mi'))"
                  message: a worker needs at least 128Mi of memory
                - fieldPath: .requests
                  rule: "!has(self.requests) || self.requests.all(name, name.matches(r'^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$'))"
                  message: has an unknown resource; try cpu, memory or example.com/gpu
              image: {maxLength: 4096, minLength: 1, type: string, description: "The pods' image. Unset, it is the one that the operator was installed with."}
              claimName: {maxLength: 4096, minLength: 1, type: string, description: A PersistentVolumeClaim that every pod can write to. Relative paths start at its root.}
              env:
                description: Environment variables, as on a container.
                items:
                  properties:
                    name: {description: "The variable's name.", pattern: '^[ -<>-~]+$', type: string}
                    value: {pattern: '^[^\x00]*$', type: string, description: 'Its value, in which $(NAME) stands for an earlier variable.'}
                    valueFrom: {type: object, description: 'Where its value comes from, as on a container. A local run leaves the variable alone.', x-kubernetes-preserve-unknown-fields: true}
                  required: [name]
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .value
                    rule: "!has(self.valueFrom) || !has(self.value) || self.value == ''"
                    message: has both value and valueFrom; remove one
                type: array
              envFrom: {description: 'Secrets and ConfigMaps to take environment variables from, as on a container.', items: {type: object, x-kubernetes-preserve-unknown-fields: true}, type: array}
              podTemplate:
                properties:
                  metadata:
                    properties:
                      labels: {description: "Added to the pod's labels.", maxProperties: 1000, type: object, additionalProperties: {type: string}}
                      annotations: {description: "The pod's annotations.", type: object, additionalProperties: {type: string}}
                    type: object
                    description: Labels and annotations.
                    x-kubernetes-validations:
                    - fieldPath: .labels
                      rule: "!has(self.labels) || self.labels.all(name, !name.startsWith('mrkube.io/'))"
                      message: "those under mrkube.io/ are the operator's"
                  spec: {description: "Part of a PodSpec: see kubectl explain pod.spec. The containers named worker and coordinator add to mrkube's own, each in its kind of pod. Any other is a sidecar.", type: object, x-kubernetes-preserve-unknown-fields: true}
                type: object
                description: 'Laid over the pods that the operator makes: node selectors, tolerations, volumes, a service account, sidecars, labels.'
              coordinatorPodTemplate:
                properties:
                  metadata:
                    properties:
                      labels: {description: "Added to the pod's labels.", maxProperties: 1000, type: object, additionalProperties: {type: string}}
                      annotations: {description: "The pod's annotations.", type: object, additionalProperties: {type: string}}
                    type: object
                    description: Labels and annotations.
                    x-kubernetes-validations:
                    - fieldPath: .labels
                      rule: "!has(self.labels) || self.labels.all(name, !name.startsWith('mrkube.io/'))"
                      message: "those under mrkube.io/ are the operator's"
                  spec: {description: "Part of a PodSpec: see kubectl explain pod.spec. The containers named worker and coordinator add to mrkube's own, each in its kind of pod. Any other is a sidecar.", type: object, x-kubernetes-preserve-unknown-fields: true}
                type: object
                description: "For the coordinator's pod, in place of podTemplate."
              suspend: {description: 'Whether the job is to have no pods for now. Resuming repeats no finished task. Default: false.', type: boolean}
              activeDeadlineSeconds: {maximum: 2147483647, minimum: 1, type: integer, description: 'The job fails this long after it was submitted, or last resumed.'}
              ttlSecondsAfterFinished: {maximum: 2147483647, minimum: 0, type: integer, description: A job in a cluster is deleted this long after its end. Its output stays.}
            required: [input, steps, output]
            type: object
            x-kubernetes-validations:
            - {fieldPath: .input, rule: self.input == oldSelf.input, message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .moreInputs, rule: 'has(self.moreInputs) ? has(oldSelf.moreInputs) && self.moreInputs == oldSelf.moreInputs : !has(oldSelf.moreInputs)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .args, rule: 'has(self.args) ? has(oldSelf.args) && self.args == oldSelf.args : !has(oldSelf.args)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .files, rule: 'has(self.files) ? has(oldSelf.files) && self.files == oldSelf.files : !has(oldSelf.files)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .binaryFiles, rule: 'has(self.binaryFiles) ? has(oldSelf.binaryFiles) && self.binaryFiles == oldSelf.binaryFiles : !has(oldSelf.binaryFiles)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .include, rule: 'has(self.include) ? has(oldSelf.include) && self.include == oldSelf.include : !has(oldSelf.include)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .sideInputs, rule: 'has(self.sideInputs) ? has(oldSelf.sideInputs) && self.sideInputs == oldSelf.sideInputs : !has(oldSelf.sideInputs)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .requirements, rule: 'has(self.requirements) ? has(oldSelf.requirements) && self.requirements == oldSelf.requirements : !has(oldSelf.requirements)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .steps, rule: self.steps == oldSelf.steps, message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .output, rule: self.output == oldSelf.output, message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .moreOutputs, rule: 'has(self.moreOutputs) ? has(oldSelf.moreOutputs) && self.moreOutputs == oldSelf.moreOutputs : !has(oldSelf.moreOutputs)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .tasks, rule: 'has(self.tasks) ? has(oldSelf.tasks) && self.tasks == oldSelf.tasks : !has(oldSelf.tasks)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .resume, rule: 'has(self.resume) ? has(oldSelf.resume) && self.resume == oldSelf.resume : !has(oldSelf.resume)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .image, rule: 'has(self.image) ? has(oldSelf.image) && self.image == oldSelf.image : !has(oldSelf.image)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .claimName, rule: 'has(self.claimName) ? has(oldSelf.claimName) && self.claimName == oldSelf.claimName : !has(oldSelf.claimName)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .env, rule: 'has(self.env) ? has(oldSelf.env) && self.env == oldSelf.env : !has(oldSelf.env)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .envFrom, rule: 'has(self.envFrom) ? has(oldSelf.envFrom) && self.envFrom == oldSelf.envFrom : !has(oldSelf.envFrom)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .podTemplate, rule: 'has(self.podTemplate) ? has(oldSelf.podTemplate) && self.podTemplate == oldSelf.podTemplate : !has(oldSelf.podTemplate)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .coordinatorPodTemplate, rule: 'has(self.coordinatorPodTemplate) ? has(oldSelf.coordinatorPodTemplate) && self.coordinatorPodTemplate == oldSelf.coordinatorPodTemplate : !has(oldSelf.coordinatorPodTemplate)', message: cannot be changed; delete the job and apply it again}
            - {fieldPath: .files, rule: '!has(self.files) || self.files.all(name, !name.matches(r''(^|/)\.{0,2}(/|$)|\x00''))', message: 'each must be a relative name, such as job.py or lib/util.py'}
            - {fieldPath: .binaryFiles, rule: '!has(self.binaryFiles) || self.binaryFiles.all(name, !name.matches(r''(^|/)\.{0,2}(/|$)|\x00''))', message: 'each must be a relative name, such as job.py or lib/util.py'}
            - {fieldPath: .sideInputs, rule: '!has(self.sideInputs) || self.sideInputs.all(name, !name.matches(r''(^|/)\.{0,2}(/|$)|\x00''))', message: 'each must be a relative name, such as job.py or lib/util.py'}
            - {fieldPath: .binaryFiles, rule: '!has(self.files) || !has(self.binaryFiles) || self.binaryFiles.all(name, !(name in self.files))', message: a name is in files too; remove one}
            - fieldPath: .steps
              rule: "size(self.steps) == 0 || !has(self.steps[0].streaming) || has(self.input.name) || has(self.moreInputs) && self.moreInputs.exists(more, has(more.name)) || !has(self.input.batchSize) && (!has(self.input.batchFormat) || self.input.batchFormat == 'list') && (!has(self.input.format) || self.input.format != 'file') && (!has(self.moreInputs) || self.moreInputs.all(more, !has(more.batchSize) && (!has(more.batchFormat) || more.batchFormat == 'list') && (!has(more.format) || more.format != 'file')))"
              message: a streaming step cannot have batches or the format file; stream gives it a whole file
            - {fieldPath: .tasks, rule: 'size(self.steps) == 0 || !has(self.steps[0].streaming) || has(self.input.name) || has(self.moreInputs) && self.moreInputs.exists(more, has(more.name)) || self.?tasks.?maxBadRecords.orValue(0) == 0', message: 'maxBadRecords has no effect on a streaming first step, whose mapper must skip them'}
            - {fieldPath: .claimName, rule: 'has(self.claimName) || self.output.path.matches(r''^\w+://|\$\{'') && self.input.paths[0].matches(r''^\w+://|\$\{'')', message: is required unless every path is a URL}
            - fieldPath: .steps
              rule: "self.steps.all(s, !has(s.name) || self.steps.exists_one(t, has(t.name) && t.name == s.name) && !(has(self.input.name) && self.input.name == s.name || has(self.moreInputs) && s.name in self.moreInputs.map(i, i.?name.orValue(''))) && !self.steps.exists(t, has(t.sideOutputs) && s.name in t.sideOutputs))"
              message: a name is the name of two inputs, steps or side outputs
            - fieldPath: .steps
              rule: "self.steps.all(s, !has(s.from) || s.from.all(name, name.matches('^step[0-9]+$') || (has(self.input.name) && self.input.name == name || has(self.moreInputs) && name in self.moreInputs.map(i, i.?name.orValue(''))) || name in self.steps.map(i, i.?name.orValue('')) || self.steps.exists(t, has(t.sideOutputs) && name in t.sideOutputs)))"
              message: "a source is no named input, earlier step or earlier step's side output"
            - fieldPath: .steps
              rule: self.steps.all(s, !has(s.sideOutputs) || s.sideOutputs.all(name, has(self.output.from) && self.output.from == name || has(self.moreOutputs) && self.moreOutputs.exists(o, has(o.from) && o.from == name) || self.steps.exists(t, has(t.from) && name in t.from || has(t.broadcast) && name in t.broadcast)))
              message: "nothing takes the side output of a step; name it in moreOutputs, or in a step's from"
            - {fieldPath: .moreOutputs, rule: '!has(self.moreOutputs) || self.moreOutputs.all(more, has(more.from))', message: 'each needs from, the step or side output that it takes'}
          status:
            description: What the operator last saw of the job.
            properties:
              phase: {enum: [Pending, Running, Suspended, Succeeded, Failed], type: string, description: Pending until the coordinator has planned the job. Succeeded and Failed are final.}
              reason: {type: string, description: 'Why the job waits, struggles or has failed, in one CamelCase word. Absent if all is well.'}
              message: {type: string, description: The same in one line.}
              step: {type: string, description: 'The current step and the number of steps, as 1/2, and then any name and round of it.'}
              maps: {type: string, description: "The step's finished map tasks and all of them, as 3/8."}
              reduces: {type: string, description: "The step's finished reduce tasks and all of them, as 0/10."}
              workers: {type: integer, description: The workers that the coordinator hears from.}
              counters: {type: object, description: "Up to 100 counters so far, the job's own before mrkube's. _SUCCESS has them all.", additionalProperties: {type: number}}
              warnings: {items: {type: string}, type: array, description: 'What did not stop the job, but may not be what was meant.'}
              lastOutput: {type: string, description: The end of what the last failed attempt printed.}
              coordinatorCrashes: {type: integer, description: Crashes of the coordinator since the job last made progress. The third fails the job.}
              lastCrashedPod: {type: string, description: The UID of the coordinator pod whose crash was counted last.}
              image: {type: string, description: "The pods' image. A job keeps it even if the operator is upgraded."}
              startTime: {type: string, description: 'When the job was started, or last resumed.'}
              completionTime: {type: string, description: When the job succeeded or failed.}
              observedGeneration: {type: integer, description: The generation of the spec that this status describes.}
              conditions:
                description: Complete, Failed or Suspended, while that is so.
                items:
                  properties:
                    type: {description: 'How the job ended, or that it is suspended and its pods are gone.', enum: [Complete, Failed, Suspended], type: string}
                    status: {description: Whether the condition holds., enum: ['True', 'False', Unknown], type: string}
                    reason: {description: 'The cause, in one CamelCase word.', type: string}
                    message: {description: 'The cause and its remedy. For an error in user code, the record and the traceback.', type: string}
                    lastTransitionTime: {description: When the condition came to hold., type: string}
                  required: [type, status, reason, message, lastTransitionTime]
                  type: object
                type: array
            type: object
