# docker compose -f THIS_FILE up
# TF Serving has no authentication, so the ports are open to this machine alone.
services:
  captioner:
    image: tensorflow/serving:2.20.0
    ports:
      - "127.0.0.1:8500:8500" # gRPC
      - "127.0.0.1:8501:8501" # REST
    volumes:
      - .:/models:ro
    command:
      - --model_config_file=/models/models.config
      - --enable_batching=true
      - --batching_parameters_file=/models/batching.config
      - --rest_api_timeout_in_ms=120000
