# PIPELINE DEFINITION
# Name: edgekiln
# Description: Labelled images in, the fastest still-accurate edge engine out.
# Inputs:
#    folder: str [Default: '.']
#    repository: str
#    revision: str [Default: 'HEAD']
# Outputs:
#    Output: system.HTML
components:
  comp-evaluate:
    executorLabel: exec-evaluate
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        graph:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        image:
          parameterType: STRING
        model:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        plan:
          defaultValue: '{"code": "", "libraries": {}}'
          isOptional: true
          parameterType: STRING
    outputDefinitions:
      artifacts:
        confusion:
          artifactType:
            schemaTitle: system.ClassificationMetrics
            schemaVersion: 0.0.1
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        out:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-evaluate-2:
    executorLabel: exec-evaluate-2
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        graph:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        image:
          parameterType: STRING
        model:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        plan:
          defaultValue: '{"code": "", "libraries": {}}'
          isOptional: true
          parameterType: STRING
    outputDefinitions:
      artifacts:
        confusion:
          artifactType:
            schemaTitle: system.ClassificationMetrics
            schemaVersion: 0.0.1
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        out:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-export:
    executorLabel: exec-export
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        trained:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        image:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        out:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-export-2:
    executorLabel: exec-export-2
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        trained:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        image:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        out:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-ingest:
    executorLabel: exec-ingest
    inputDefinitions:
      parameters:
        data_hash:
          parameterType: STRING
        image:
          parameterType: STRING
        plan:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        out:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
  comp-optimize:
    executorLabel: exec-optimize
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        evaluation:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        graph:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        trained:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        hardware:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        image:
          parameterType: STRING
        model:
          parameterType: STRING
        plan:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        out:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-optimize-2:
    executorLabel: exec-optimize-2
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        evaluation:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        graph:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        trained:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        hardware:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        image:
          parameterType: STRING
        model:
          parameterType: STRING
        plan:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        out:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-optimize-3:
    executorLabel: exec-optimize-3
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        evaluation:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        graph:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        trained:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        hardware:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        image:
          parameterType: STRING
        model:
          parameterType: STRING
        plan:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        out:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-optimize-4:
    executorLabel: exec-optimize-4
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        evaluation:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        graph:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        trained:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        hardware:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        image:
          parameterType: STRING
        model:
          parameterType: STRING
        plan:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        out:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-optimize-5:
    executorLabel: exec-optimize-5
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        evaluation:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        graph:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        trained:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        hardware:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        image:
          parameterType: STRING
        model:
          parameterType: STRING
        plan:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        out:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-optimize-6:
    executorLabel: exec-optimize-6
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        evaluation:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        graph:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        trained:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        hardware:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        image:
          parameterType: STRING
        model:
          parameterType: STRING
        plan:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        out:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-plan:
    executorLabel: exec-plan
    inputDefinitions:
      parameters:
        folder:
          parameterType: STRING
        repository:
          parameterType: STRING
        revision:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        out:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        evaluate:
          parameterType: STRING
        ingest:
          parameterType: STRING
        live:
          parameterType: STRING
        optimize_0:
          parameterType: STRING
        optimize_1:
          parameterType: STRING
        optimize_2:
          parameterType: STRING
        prepare:
          parameterType: STRING
        register:
          parameterType: STRING
        storage:
          parameterType: STRING
        teach:
          parameterType: STRING
        train_0:
          parameterType: STRING
        train_1:
          parameterType: STRING
  comp-prepare:
    executorLabel: exec-prepare
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        image:
          parameterType: STRING
        plan:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        out:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
  comp-register:
    executorLabel: exec-register
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        evaluate_0:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        evaluate_1:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        export_0:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        export_1:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_0_0:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_0_1:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_0_2:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_1_0:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_1_1:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_1_2:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        project:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        train_0:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        train_1:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        plan:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        out:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-report:
    executorLabel: exec-report
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        evaluate_0:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        evaluate_1:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        export_0:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        export_1:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_0_0:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_0_1:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_0_2:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_1_0:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_1_1:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        optimize_1_2:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        registered:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        train_0:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        train_1:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        out:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        page:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
  comp-teach:
    executorLabel: exec-teach
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        image:
          parameterType: STRING
        job:
          parameterType: STRING
        plan:
          parameterType: STRING
        storage:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        out:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-train:
    executorLabel: exec-train
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        teacher:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        image:
          parameterType: STRING
        job:
          parameterType: STRING
        plan:
          parameterType: STRING
        registry:
          parameterType: STRING
        storage:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        out:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-train-2:
    executorLabel: exec-train-2
    inputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        prepared:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        teacher:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        data_hash:
          parameterType: STRING
        image:
          parameterType: STRING
        job:
          parameterType: STRING
        plan:
          parameterType: STRING
        registry:
          parameterType: STRING
        storage:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        out:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-evaluate:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --model
        - '{{$.inputs.parameters[''model'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --graph
        - '{{$.inputs.artifacts[''graph''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --show
        - metrics
        - '{{$.outputs.artifacts[''metrics''].path}}'
        - --show
        - confusion
        - '{{$.outputs.artifacts[''confusion''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - evaluate
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-evaluate-2:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --model
        - '{{$.inputs.parameters[''model'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --graph
        - '{{$.inputs.artifacts[''graph''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --show
        - metrics
        - '{{$.outputs.artifacts[''metrics''].path}}'
        - --show
        - confusion
        - '{{$.outputs.artifacts[''confusion''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - evaluate
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-export:
      container:
        args:
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --trained
        - '{{$.inputs.artifacts[''trained''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - export
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-export-2:
      container:
        args:
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --trained
        - '{{$.inputs.artifacts[''trained''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - export
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-ingest:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --cache
        - cache
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - ingest
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-optimize:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --model
        - '{{$.inputs.parameters[''model'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --graph
        - '{{$.inputs.artifacts[''graph''].path}}'
        - --evaluation
        - '{{$.inputs.artifacts[''evaluation''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --link
        - train
        - '{{$.inputs.artifacts[''trained''].path}}'
        - --show
        - metrics
        - '{{$.outputs.artifacts[''metrics''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - optimize
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-optimize-2:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --model
        - '{{$.inputs.parameters[''model'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --graph
        - '{{$.inputs.artifacts[''graph''].path}}'
        - --evaluation
        - '{{$.inputs.artifacts[''evaluation''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --link
        - train
        - '{{$.inputs.artifacts[''trained''].path}}'
        - --show
        - metrics
        - '{{$.outputs.artifacts[''metrics''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - optimize
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-optimize-3:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --model
        - '{{$.inputs.parameters[''model'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --graph
        - '{{$.inputs.artifacts[''graph''].path}}'
        - --evaluation
        - '{{$.inputs.artifacts[''evaluation''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --link
        - train
        - '{{$.inputs.artifacts[''trained''].path}}'
        - --show
        - metrics
        - '{{$.outputs.artifacts[''metrics''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - optimize
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-optimize-4:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --model
        - '{{$.inputs.parameters[''model'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --graph
        - '{{$.inputs.artifacts[''graph''].path}}'
        - --evaluation
        - '{{$.inputs.artifacts[''evaluation''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --link
        - train
        - '{{$.inputs.artifacts[''trained''].path}}'
        - --show
        - metrics
        - '{{$.outputs.artifacts[''metrics''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - optimize
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-optimize-5:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --model
        - '{{$.inputs.parameters[''model'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --graph
        - '{{$.inputs.artifacts[''graph''].path}}'
        - --evaluation
        - '{{$.inputs.artifacts[''evaluation''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --link
        - train
        - '{{$.inputs.artifacts[''trained''].path}}'
        - --show
        - metrics
        - '{{$.outputs.artifacts[''metrics''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - optimize
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-optimize-6:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --model
        - '{{$.inputs.parameters[''model'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --graph
        - '{{$.inputs.artifacts[''graph''].path}}'
        - --evaluation
        - '{{$.inputs.artifacts[''evaluation''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --link
        - train
        - '{{$.inputs.artifacts[''trained''].path}}'
        - --show
        - metrics
        - '{{$.outputs.artifacts[''metrics''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - optimize
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-plan:
      container:
        args:
        - --repository
        - '{{$.inputs.parameters[''repository'']}}'
        - --revision
        - '{{$.inputs.parameters[''revision'']}}'
        - --folder
        - '{{$.inputs.parameters[''folder'']}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --expect
        - train/shufflenet_v2_x0_5
        - --expect
        - train/squeezenet1_1
        - --expect
        - optimize/onnxruntime
        - --expect
        - optimize/openvino
        - --expect
        - optimize/tensorrt-rtx
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - plan
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-prepare:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --cache
        - cache
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - prepare
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-register:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --project
        - '{{$.inputs.artifacts[''project''].path}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --models
        - models
        - --link
        - models/shufflenet_v2_x0_5/train
        - '{{$.inputs.artifacts[''train_0''].path}}'
        - --link
        - models/shufflenet_v2_x0_5/export
        - '{{$.inputs.artifacts[''export_0''].path}}'
        - --link
        - models/shufflenet_v2_x0_5/evaluate
        - '{{$.inputs.artifacts[''evaluate_0''].path}}'
        - --link
        - models/shufflenet_v2_x0_5/engines/onnxruntime
        - '{{$.inputs.artifacts[''optimize_0_0''].path}}'
        - --link
        - models/shufflenet_v2_x0_5/engines/openvino
        - '{{$.inputs.artifacts[''optimize_0_1''].path}}'
        - --link
        - models/shufflenet_v2_x0_5/engines/tensorrt-rtx
        - '{{$.inputs.artifacts[''optimize_0_2''].path}}'
        - --link
        - models/squeezenet1_1/train
        - '{{$.inputs.artifacts[''train_1''].path}}'
        - --link
        - models/squeezenet1_1/export
        - '{{$.inputs.artifacts[''export_1''].path}}'
        - --link
        - models/squeezenet1_1/evaluate
        - '{{$.inputs.artifacts[''evaluate_1''].path}}'
        - --link
        - models/squeezenet1_1/engines/onnxruntime
        - '{{$.inputs.artifacts[''optimize_1_0''].path}}'
        - --link
        - models/squeezenet1_1/engines/openvino
        - '{{$.inputs.artifacts[''optimize_1_1''].path}}'
        - --link
        - models/squeezenet1_1/engines/tensorrt-rtx
        - '{{$.inputs.artifacts[''optimize_1_2''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - register
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-report:
      container:
        args:
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --registered
        - '{{$.inputs.artifacts[''registered''].path}}'
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --models
        - models
        - --link
        - models/shufflenet_v2_x0_5/train
        - '{{$.inputs.artifacts[''train_0''].path}}'
        - --link
        - models/shufflenet_v2_x0_5/export
        - '{{$.inputs.artifacts[''export_0''].path}}'
        - --link
        - models/shufflenet_v2_x0_5/evaluate
        - '{{$.inputs.artifacts[''evaluate_0''].path}}'
        - --link
        - models/shufflenet_v2_x0_5/engines/onnxruntime
        - '{{$.inputs.artifacts[''optimize_0_0''].path}}'
        - --link
        - models/shufflenet_v2_x0_5/engines/openvino
        - '{{$.inputs.artifacts[''optimize_0_1''].path}}'
        - --link
        - models/shufflenet_v2_x0_5/engines/tensorrt-rtx
        - '{{$.inputs.artifacts[''optimize_0_2''].path}}'
        - --link
        - models/squeezenet1_1/train
        - '{{$.inputs.artifacts[''train_1''].path}}'
        - --link
        - models/squeezenet1_1/export
        - '{{$.inputs.artifacts[''export_1''].path}}'
        - --link
        - models/squeezenet1_1/evaluate
        - '{{$.inputs.artifacts[''evaluate_1''].path}}'
        - --link
        - models/squeezenet1_1/engines/onnxruntime
        - '{{$.inputs.artifacts[''optimize_1_0''].path}}'
        - --link
        - models/squeezenet1_1/engines/openvino
        - '{{$.inputs.artifacts[''optimize_1_1''].path}}'
        - --link
        - models/squeezenet1_1/engines/tensorrt-rtx
        - '{{$.inputs.artifacts[''optimize_1_2''].path}}'
        - --show
        - page
        - '{{$.outputs.artifacts[''page''].path}}'
        - --show
        - metrics
        - '{{$.outputs.artifacts[''metrics''].path}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - report
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-teach:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --cache
        - cache
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --storage
        - '{{$.inputs.parameters[''storage'']}}'
        - --job
        - '{{$.inputs.parameters[''job'']}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - teach
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-train:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --registry
        - '{{$.inputs.parameters[''registry'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --teacher
        - '{{$.inputs.artifacts[''teacher''].path}}'
        - --cache
        - cache
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --storage
        - '{{$.inputs.parameters[''storage'']}}'
        - --job
        - '{{$.inputs.parameters[''job'']}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - train
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
    exec-train-2:
      container:
        args:
        - --plan
        - '{{$.inputs.parameters[''plan'']}}'
        - --registry
        - '{{$.inputs.parameters[''registry'']}}'
        - --dataset
        - '{{$.inputs.artifacts[''dataset''].path}}'
        - --prepared
        - '{{$.inputs.artifacts[''prepared''].path}}'
        - --teacher
        - '{{$.inputs.artifacts[''teacher''].path}}'
        - --cache
        - cache
        - --out
        - '{{$.outputs.artifacts[''out''].path}}'
        - --storage
        - '{{$.inputs.parameters[''storage'']}}'
        - --job
        - '{{$.inputs.parameters[''job'']}}'
        - --kfp
        - '{{$}}'
        command:
        - edgekiln
        - step
        - train
        env:
        - name: PYTHON_CPU_COUNT
          value: '2'
        - name: OMP_NUM_THREADS
          value: '2'
        image: edgekiln
        resources:
          cpuRequest: 2.0
          memoryLimit: 8.589934592
          memoryRequest: 8.589934592
          resourceCpuRequest: '2'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 8Gi
pipelineInfo:
  description: Labelled images in, the fastest still-accurate edge engine out.
  name: edgekiln
root:
  dag:
    outputs:
      artifacts:
        Output:
          artifactSelectors:
          - outputArtifactKey: page
            producerSubtask: report
    tasks:
      evaluate:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-evaluate
        dependentTasks:
        - export
        - ingest
        - plan
        - prepare
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            graph:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            image:
              runtimeValue:
                constant: edgekiln
            model:
              runtimeValue:
                constant: shufflenet_v2_x0_5
            plan:
              taskOutputParameter:
                outputParameterKey: evaluate
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: evaluate@shufflenet_v2_x0_5
      evaluate-2:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-evaluate-2
        dependentTasks:
        - export-2
        - ingest
        - plan
        - prepare
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            graph:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export-2
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            image:
              runtimeValue:
                constant: edgekiln
            model:
              runtimeValue:
                constant: squeezenet1_1
            plan:
              taskOutputParameter:
                outputParameterKey: evaluate
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: evaluate@squeezenet1_1
      export:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-export
        dependentTasks:
        - ingest
        - plan
        - prepare
        - train
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            trained:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            image:
              runtimeValue:
                constant: edgekiln
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: export@shufflenet_v2_x0_5
      export-2:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-export-2
        dependentTasks:
        - ingest
        - plan
        - prepare
        - train-2
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            trained:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train-2
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            image:
              runtimeValue:
                constant: edgekiln
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: export@squeezenet1_1
      ingest:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-ingest
        dependentTasks:
        - plan
        inputs:
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            image:
              runtimeValue:
                constant: edgekiln
            plan:
              taskOutputParameter:
                outputParameterKey: ingest
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: ingest
      optimize:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-optimize
        dependentTasks:
        - evaluate
        - export
        - ingest
        - plan
        - prepare
        - train
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            evaluation:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: evaluate
            graph:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            trained:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            hardware:
              runtimeValue:
                constant: '{"gpus":0,"gpu_resource":"nvidia.com/gpu","node_selector":{}}'
            image:
              runtimeValue:
                constant: edgekiln
            model:
              runtimeValue:
                constant: shufflenet_v2_x0_5
            plan:
              taskOutputParameter:
                outputParameterKey: optimize_0
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: optimize@shufflenet_v2_x0_5-onnxruntime
      optimize-2:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-optimize-2
        dependentTasks:
        - evaluate
        - export
        - ingest
        - plan
        - prepare
        - train
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            evaluation:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: evaluate
            graph:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            trained:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            hardware:
              runtimeValue:
                constant: '{"gpus":0,"gpu_resource":"nvidia.com/gpu","node_selector":{}}'
            image:
              runtimeValue:
                constant: edgekiln
            model:
              runtimeValue:
                constant: shufflenet_v2_x0_5
            plan:
              taskOutputParameter:
                outputParameterKey: optimize_1
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: optimize@shufflenet_v2_x0_5-openvino
      optimize-3:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-optimize-3
        dependentTasks:
        - evaluate
        - export
        - ingest
        - plan
        - prepare
        - train
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            evaluation:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: evaluate
            graph:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            trained:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            hardware:
              runtimeValue:
                constant: '{"gpus":0,"gpu_resource":"nvidia.com/gpu","node_selector":{}}'
            image:
              runtimeValue:
                constant: edgekiln
            model:
              runtimeValue:
                constant: shufflenet_v2_x0_5
            plan:
              taskOutputParameter:
                outputParameterKey: optimize_2
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: optimize@shufflenet_v2_x0_5-tensorrt-rtx
      optimize-4:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-optimize-4
        dependentTasks:
        - evaluate-2
        - export-2
        - ingest
        - plan
        - prepare
        - train-2
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            evaluation:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: evaluate-2
            graph:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export-2
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            trained:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train-2
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            hardware:
              runtimeValue:
                constant: '{"gpus":0,"gpu_resource":"nvidia.com/gpu","node_selector":{}}'
            image:
              runtimeValue:
                constant: edgekiln
            model:
              runtimeValue:
                constant: squeezenet1_1
            plan:
              taskOutputParameter:
                outputParameterKey: optimize_0
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: optimize@squeezenet1_1-onnxruntime
      optimize-5:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-optimize-5
        dependentTasks:
        - evaluate-2
        - export-2
        - ingest
        - plan
        - prepare
        - train-2
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            evaluation:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: evaluate-2
            graph:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export-2
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            trained:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train-2
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            hardware:
              runtimeValue:
                constant: '{"gpus":0,"gpu_resource":"nvidia.com/gpu","node_selector":{}}'
            image:
              runtimeValue:
                constant: edgekiln
            model:
              runtimeValue:
                constant: squeezenet1_1
            plan:
              taskOutputParameter:
                outputParameterKey: optimize_1
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: optimize@squeezenet1_1-openvino
      optimize-6:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-optimize-6
        dependentTasks:
        - evaluate-2
        - export-2
        - ingest
        - plan
        - prepare
        - train-2
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            evaluation:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: evaluate-2
            graph:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export-2
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            trained:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train-2
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            hardware:
              runtimeValue:
                constant: '{"gpus":0,"gpu_resource":"nvidia.com/gpu","node_selector":{}}'
            image:
              runtimeValue:
                constant: edgekiln
            model:
              runtimeValue:
                constant: squeezenet1_1
            plan:
              taskOutputParameter:
                outputParameterKey: optimize_2
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: optimize@squeezenet1_1-tensorrt-rtx
      plan:
        cachingOptions: {}
        componentRef:
          name: comp-plan
        inputs:
          parameters:
            folder:
              componentInputParameter: folder
            repository:
              componentInputParameter: repository
            revision:
              componentInputParameter: revision
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: plan
      prepare:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-prepare
        dependentTasks:
        - ingest
        - plan
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            image:
              runtimeValue:
                constant: edgekiln
            plan:
              taskOutputParameter:
                outputParameterKey: prepare
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: prepare
      register:
        cachingOptions: {}
        componentRef:
          name: comp-register
        dependentTasks:
        - evaluate
        - evaluate-2
        - export
        - export-2
        - ingest
        - optimize
        - optimize-2
        - optimize-3
        - optimize-4
        - optimize-5
        - optimize-6
        - plan
        - prepare
        - train
        - train-2
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            evaluate_0:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: evaluate
            evaluate_1:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: evaluate-2
            export_0:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export
            export_1:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export-2
            optimize_0_0:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize
            optimize_0_1:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize-2
            optimize_0_2:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize-3
            optimize_1_0:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize-4
            optimize_1_1:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize-5
            optimize_1_2:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize-6
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            project:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: plan
            train_0:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train
            train_1:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train-2
          parameters:
            plan:
              taskOutputParameter:
                outputParameterKey: register
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: register
      report:
        cachingOptions: {}
        componentRef:
          name: comp-report
        dependentTasks:
        - evaluate
        - evaluate-2
        - export
        - export-2
        - ingest
        - optimize
        - optimize-2
        - optimize-3
        - optimize-4
        - optimize-5
        - optimize-6
        - prepare
        - register
        - train
        - train-2
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            evaluate_0:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: evaluate
            evaluate_1:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: evaluate-2
            export_0:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export
            export_1:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: export-2
            optimize_0_0:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize
            optimize_0_1:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize-2
            optimize_0_2:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize-3
            optimize_1_0:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize-4
            optimize_1_1:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize-5
            optimize_1_2:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: optimize-6
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            registered:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: register
            train_0:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train
            train_1:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: train-2
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: report
      teach:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-teach
        dependentTasks:
        - ingest
        - plan
        - prepare
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            image:
              runtimeValue:
                constant: edgekiln
            job:
              runtimeValue:
                constant: 'null'
            plan:
              taskOutputParameter:
                outputParameterKey: teach
                producerTask: plan
            storage:
              taskOutputParameter:
                outputParameterKey: storage
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: teach
      train:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train
        dependentTasks:
        - ingest
        - plan
        - prepare
        - teach
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            teacher:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: teach
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            image:
              runtimeValue:
                constant: edgekiln
            job:
              runtimeValue:
                constant: 'null'
            plan:
              taskOutputParameter:
                outputParameterKey: train_0
                producerTask: plan
            registry:
              taskOutputParameter:
                outputParameterKey: live
                producerTask: plan
            storage:
              taskOutputParameter:
                outputParameterKey: storage
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: train@shufflenet_v2_x0_5
      train-2:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train-2
        dependentTasks:
        - ingest
        - plan
        - prepare
        - teach
        inputs:
          artifacts:
            dataset:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: ingest
            prepared:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: prepare
            teacher:
              taskOutputArtifact:
                outputArtifactKey: out
                producerTask: teach
          parameters:
            data_hash:
              taskOutputParameter:
                outputParameterKey: data_hash
                producerTask: plan
            image:
              runtimeValue:
                constant: edgekiln
            job:
              runtimeValue:
                constant: 'null'
            plan:
              taskOutputParameter:
                outputParameterKey: train_1
                producerTask: plan
            registry:
              taskOutputParameter:
                outputParameterKey: live
                producerTask: plan
            storage:
              taskOutputParameter:
                outputParameterKey: storage
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 2
        taskInfo:
          name: train@squeezenet1_1
  inputDefinitions:
    parameters:
      folder:
        defaultValue: .
        description: The project's folder in the repository.
        isOptional: true
        parameterType: STRING
      repository:
        description: The project's git address.
        parameterType: STRING
      revision:
        defaultValue: HEAD
        description: A branch, a tag or a full commit id. Its dvc.lock pins the data.
        isOptional: true
        parameterType: STRING
  outputDefinitions:
    artifacts:
      Output:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-evaluate:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-evaluate-2:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-export:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-export-2:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-ingest:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-optimize:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-optimize-2:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-optimize-3:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-optimize-4:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-optimize-5:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-optimize-6:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-plan:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-prepare:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-register:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-report:
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-teach:
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: shared-memory
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-train:
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: shared-memory
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
        exec-train-2:
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: shared-memory
          secretAsVolume:
          - mountPath: /run/edgekiln/secret
            optional: true
            secretName: edgekiln
            secretNameParameter:
              runtimeValue:
                constant: edgekiln
          securityContext:
            runAsGroup: '1000'
            runAsNonRoot: true
            runAsUser: '1000'
