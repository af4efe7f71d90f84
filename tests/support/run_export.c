/* Runs one signature of an export through TensorFlow's C API, as a server's loader would.
 *
 *   run_export FOLDER INPUT CAPTION LOG_PROB OK PHOTO...
 *
 * The four names are tensors, as "op:index". Prints the library's version, then a line a photo. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

static TF_Status *status;

static void require(int condition, const char *what) {
  if (condition && TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s failed: %s\n", what, TF_Message(status));
  exit(1);
}

static TF_Output named(TF_Graph *graph, char *name) {
  char *colon = strrchr(name, ':');
  *colon = 0;
  TF_Output tensor = {TF_GraphOperationByName(graph, name), atoi(colon + 1)};
  require(tensor.oper != NULL, name);
  return tensor;
}

static void read_file(const char *path, TF_TString *into) {
  FILE *file = fopen(path, "rb");
  require(file && !fseek(file, 0, SEEK_END), path);
  size_t size = ftell(file);
  rewind(file);
  TF_TString_Init(into);
  require(fread(TF_TString_ResizeUninitialized(into, size), 1, size, file) == size, path);
  fclose(file);
}

int main(int argc, char **argv) {
  status = TF_NewStatus();
  require(argc > 6, "reading the arguments");
  const char *tag = "serve";
  TF_Graph *graph = TF_NewGraph();
  TF_Session *session = TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), NULL, argv[1], &tag,
                                                     1, graph, NULL, status);
  require(session != NULL, "loading");

  int64_t count = argc - 6;
  TF_Tensor *photos = TF_AllocateTensor(TF_STRING, &count, 1, count * sizeof(TF_TString));
  for (int n = 0; n < count; n++) read_file(argv[6 + n], (TF_TString *)TF_TensorData(photos) + n);

  TF_Output input = named(graph, argv[2]);
  TF_Output outputs[] = {named(graph, argv[3]), named(graph, argv[4]), named(graph, argv[5])};
  TF_Tensor *found[3];
  TF_SessionRun(session, NULL, &input, &photos, 1, outputs, found, 3, NULL, 0, NULL, status);
  require(1, "running");

  puts(TF_Version());
  for (int n = 0; n < count; n++) {
    TF_TString *caption = (TF_TString *)TF_TensorData(found[0]) + n;
    printf("%d\t%f\t%.*s\n", ((unsigned char *)TF_TensorData(found[2]))[n],
           ((float *)TF_TensorData(found[1]))[n], (int)TF_TString_GetSize(caption),
           TF_TString_GetDataPointer(caption));
  }
  TF_DeleteSession(session, status);
  require(1, "closing");
  return 0;
}
