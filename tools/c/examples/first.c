// Remembers one moment and recalls it. Usage: first STORE

#include <dormouse.h>
#include <stdio.h>
#include <stdlib.h>

static void check(dormouse_status status) {
  if (status != DORMOUSE_OK) {
    fprintf(stderr, "%s\n", dormouse_last_error());
    exit(1);
  }
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: first STORE\n");
    return 2;
  }
  const char* options =
      "{\"modalities\":[{\"name\":\"visual\",\"width\":3,\"metric\":\"cosine\"}]}";
  dormouse_store* store;
  check(dormouse_open(argv[1], options, &store));

  const float view[] = {0.6f, 0.8f, 0.0f};
  const dormouse_vector vector = {"visual", view, 3};
  const dormouse_memory memory = {
      .json = "{\"fields\":{\"room\":\"kitchen\"}}", .vectors = &vector, .vector_count = 1};
  check(dormouse_remember(store, &memory, NULL));  // It is durable now.

  const dormouse_query query = {.vectors = &vector, .vector_count = 1};
  dormouse_snapshot* snapshot;
  dormouse_hit hits[5];
  size_t count;
  check(dormouse_snapshot_new(store, &snapshot));
  check(dormouse_snapshot_recall(snapshot, &query, hits, 5, &count));
  for (size_t at = 0; at < count; at++) {
    char* details;
    check(dormouse_snapshot_details(snapshot, hits[at].id, &details));
    printf("%.3f %s\n", hits[at].distance, details);
    dormouse_free(details);
  }

  dormouse_snapshot_free(snapshot);
  dormouse_store_free(store);
  return 0;
}
