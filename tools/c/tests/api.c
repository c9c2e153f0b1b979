// The library as a C program uses and misuses it. It makes its stores in the working folder.

#include <dormouse.h>
#include <fcntl.h>
#include <math.h>
#include <sys/file.h>
#include <unistd.h>

#include "check.h"

// Spares the backslashes in JSON.
#define JSON(...) #__VA_ARGS__

static const float north[] = {0, 1}, east[] = {1, 0}, loud[] = {9};
static const dormouse_vector facing_north = {"visual", north, 2}, facing_east = {"visual", east, 2};

static dormouse_store* open_store(const char* path) {
  dormouse_store* store;
  OK(dormouse_open(path, JSON({"modalities": [{"name": "visual", "width": 2, "metric": "l2"},
                                             {"name": "audio", "width": 1, "metric": "l2"}]}),
                   &store));
  return store;
}

static uint64_t remember(dormouse_store* store, const dormouse_vector* vector, const char* json) {
  uint64_t id;
  OK(dormouse_remember(
      store, &(dormouse_memory){.json = json, .vectors = vector, .vector_count = 1}, &id));
  return id;
}

static dormouse_snapshot* snapshot_of(dormouse_store* store) {
  dormouse_snapshot* snapshot;
  OK(dormouse_snapshot_new(store, &snapshot));
  return snapshot;
}

static size_t count_of(dormouse_store* store, const char* filter) {
  dormouse_snapshot* snapshot = snapshot_of(store);
  size_t count;
  OK(dormouse_snapshot_count(snapshot, filter, &count));
  dormouse_snapshot_free(snapshot);
  return count;
}

// Whether returned JSON holds some text. It frees the JSON.
static bool holds(char* json, const char* text) {
  const bool found = strstr(json, text);
  if (!found) fprintf(stderr, "%s\n", json);
  dormouse_free(json);
  return found;
}

static void a_memory_comes_back_whole_after_reopening(void) {
  dormouse_store* store = open_store("whole");
  const char* json = JSON({"key": "tür", "place": [2, 1.5], "fields": {"room": "hall"}});
  OK(dormouse_remember(store, &(dormouse_memory){json, &facing_east, 1, "image/x", "a\0b", 3},
                       NULL));
  dormouse_store_free(store);

  OK(dormouse_open("whole", JSON({"read_only": true}), &store));
  FAILS(dormouse_apply(store, JSON({"pin": 1})), DORMOUSE_READ_ONLY, "read-only");
  dormouse_snapshot* snapshot = snapshot_of(store);
  dormouse_store_free(store);  // The snapshot outlives it.

  uint64_t id;
  OK(dormouse_snapshot_find(snapshot, "window", &id));
  CHECK(id == 0);
  OK(dormouse_snapshot_find(snapshot, "tür", &id));
  char* text;
  OK(dormouse_snapshot_details(snapshot, id, &text));
  CHECK(holds(text, "\"place\":[2.0,1.5]"));
  FAILS(dormouse_snapshot_details(snapshot, 99, &text), DORMOUSE_NOT_FOUND, "99");
  CHECK(!text);
  OK(dormouse_snapshot_schema(snapshot, &text));
  CHECK(holds(text, "\"name\":\"audio\""));

  float* values;
  uint8_t* bytes;
  size_t size;
  OK(dormouse_snapshot_vector(snapshot, id, "visual", &values, &size));
  CHECK(size == 2 && values[0] == 1 && values[1] == 0);
  dormouse_free(values);
  OK(dormouse_snapshot_vector(snapshot, id, "audio", &values, &size));
  CHECK(!values && size == 0);
  OK(dormouse_snapshot_payload(snapshot, id, &bytes, &size));
  CHECK(size == 3 && !memcmp(bytes, "a\0b", 3));
  dormouse_free(bytes);
  dormouse_snapshot_free(snapshot);
}

static void recall_takes_conditions_and_several_vectors(void) {
  dormouse_store* store = open_store("recall");
  const uint64_t hall = remember(store, &facing_north, JSON({"fields": {"room": "hall"}}));
  const dormouse_vector both[] = {facing_east, {"audio", loud, 1}};
  uint64_t kitchen;
  OK(dormouse_remember(
      store,
      &(dormouse_memory){
          .json = JSON({"fields": {"room": "kitchen"}}), .vectors = both, .vector_count = 2},
      &kitchen));

  dormouse_query query = {.vectors = &facing_north, .vector_count = 1};
  dormouse_hit hits[2] = {{0, 0}, {77, 0}};
  size_t count;
  OK(dormouse_recall(store, &query, hits, 1, &count));
  CHECK(count == 1 && hits[0].id == hall && hits[0].distance < 0.01f && hits[1].id == 77);
  OK(dormouse_recall(store, &query, NULL, 0, &count));
  CHECK(count == 0);

  query.json =
      JSON({"filter": {"conditions": [{"text": "room = :it", "params": {"it": "kitchen"}}]}});
  OK(dormouse_recall(store, &query, hits, 2, &count));
  CHECK(count == 1 && hits[0].id == kitchen);

  // The distances are the root of 2 and 0, and their weights are 1 and 3.
  const dormouse_vector cues[] = {facing_north, {"audio", loud, 1}};
  query = (dormouse_query){cues, 2, NULL, (const float[]){1, 3}};
  OK(dormouse_recall(store, &query, hits, 2, &count));
  CHECK(count == 1 && hits[0].id == kitchen && hits[0].distance > 0.35f &&
        hits[0].distance < 0.36f);

  dormouse_snapshot* snapshot = snapshot_of(store);
  uint64_t* ids;
  OK(dormouse_snapshot_list(snapshot, JSON({"order": "room", "descending": true}), &ids, &count));
  CHECK(count == 2 && ids[0] == kitchen && ids[1] == hall);
  dormouse_free(ids);
  dormouse_snapshot_free(snapshot);
  dormouse_store_free(store);
}

static void an_update_takes_json_and_vectors(void) {
  dormouse_store* store = open_store("update");
  remember(store, &facing_north, JSON({"key": "door"}));
  remember(store, &facing_north, NULL);
  size_t updated;
  OK(dormouse_update(store, JSON({"filter": {}}), JSON({"add_tags": ["old"]}), NULL, &updated));
  CHECK(updated == 2);
  const dormouse_memory turned = {.vectors = &facing_east, .vector_count = 1};
  OK(dormouse_update(store, JSON({"key": "door"}), JSON({"remove_tags": ["old"]}), &turned, NULL));
  CHECK(count_of(store, JSON({"tags": ["old"]})) == 1);

  dormouse_hit hit;
  size_t count;
  OK(dormouse_recall(store, &(dormouse_query){.vectors = &facing_east, .vector_count = 1}, &hit, 1,
                     &count));
  CHECK(hit.id == 1 && hit.distance < 0.01f);
  FAILS(dormouse_update(store, JSON({"key": "gate"}), NULL, &turned, NULL), DORMOUSE_NOT_FOUND,
        "gate");
  INVALID(dormouse_update(store, JSON({"ids": [1]}), JSON({"set": {"note": "x"}}), &turned, NULL),
          "only one");
  dormouse_store_free(store);
}

static void a_transaction_is_whole_or_nothing(void) {
  dormouse_store* store = open_store("transaction");
  const dormouse_memory memory = {.vectors = &facing_north, .vector_count = 1};
  dormouse_transaction* writes;
  dormouse_committed done;
  OK(dormouse_transaction_new(store, &writes));

  // A write that could not be added spoils the commit, even if nobody looked.
  OK(dormouse_transaction_remember(writes, &memory));
  INVALID(dormouse_transaction_apply(writes, "{"), "operation");
  INVALID(dormouse_transaction_commit(writes, &done), "was refused: operation");
  CHECK(!done.ids);
  OK(dormouse_transaction_remember(writes, &memory));
  OK(dormouse_transaction_forget(writes, 99));
  FAILS(dormouse_transaction_commit(writes, NULL), DORMOUSE_NOT_FOUND, "99");
  CHECK(count_of(store, NULL) == 0);

  OK(dormouse_transaction_apply(writes,
                                JSON({"configure": {"patch": {"merge_within": {"visual": 0.1}}}})));
  OK(dormouse_transaction_remember(writes, &memory));
  OK(dormouse_transaction_put_state(writes, "brain", "old", 3));
  OK(dormouse_transaction_commit(writes, NULL));
  OK(dormouse_transaction_remember_unless_known(writes, &memory));
  OK(dormouse_transaction_update(writes, JSON({"ids": [1]}), JSON({"set": {"note": "x"}}), NULL));
  OK(dormouse_transaction_put_state(writes, "brain", NULL, 0));
  OK(dormouse_transaction_push_step(writes,
                                    &(dormouse_step){.observation = east,
                                                     .width = 2,
                                                     .action = 3,
                                                     .reward = 0.5f,
                                                     .end = DORMOUSE_END_TRUNCATED}));
  OK(dormouse_transaction_commit(writes, &done));
  CHECK(done.id_count == 1 && done.ids[0] == 1 && done.known == 1 && done.updated == 1);
  dormouse_free(done.ids);
  OK(dormouse_transaction_forget(writes, 1));
  dormouse_transaction_free(writes);
  CHECK(count_of(store, NULL) == 1);

  dormouse_snapshot* snapshot = snapshot_of(store);
  uint8_t* bytes;
  size_t size;
  OK(dormouse_snapshot_state(snapshot, "brain", &bytes, &size));
  CHECK(bytes && size == 0);  // Empty is not absent.
  dormouse_free(bytes);
  OK(dormouse_snapshot_previous_state(snapshot, "brain", &bytes, &size));
  CHECK(size == 3 && !memcmp(bytes, "old", 3));
  dormouse_free(bytes);
  OK(dormouse_snapshot_state(snapshot, "liver", &bytes, &size));
  CHECK(!bytes);

  uint64_t first, end;
  dormouse_step step;
  OK(dormouse_snapshot_step_range(snapshot, &first, &end));
  CHECK(first == 0 && end == 1);
  OK(dormouse_snapshot_step(snapshot, 0, &step));
  CHECK(step.width == 2 && step.observation[0] == 1 && step.action == 3 && step.reward == 0.5f);
  CHECK(step.end == DORMOUSE_END_TRUNCATED);
  dormouse_free((void*)step.observation);
  INVALID(dormouse_snapshot_step(snapshot, UINT64_MAX, &step), "step");
  dormouse_snapshot_free(snapshot);
  dormouse_store_free(store);
}

static void the_recorder_queues_until_it_is_full_flushed_or_closed(void) {
  dormouse_store_free(open_store("recorder"));
  dormouse_store* store;
  dormouse_recorder* recorder;
  OK(dormouse_open("recorder", JSON({"background": false, "backlog_bytes_max": 10000}), &store));
  OK(dormouse_recorder_new(store, &recorder));
  const dormouse_memory memory = {.vectors = &facing_north, .vector_count = 1};

  size_t queued = 0, size;
  while (dormouse_recorder_remember(recorder, &memory) == DORMOUSE_OK) queued++;
  FAILS(dormouse_recorder_remember(recorder, &memory), DORMOUSE_BACKLOG_FULL, "10000");
  OK(dormouse_recorder_backlog(recorder, &size));
  CHECK(queued > 0 && size > 0 && count_of(store, NULL) == 0);
  OK(dormouse_recorder_flush(recorder));
  OK(dormouse_recorder_refused(recorder, &size));
  CHECK(size == 0 && count_of(store, NULL) == queued);

  dormouse_transaction* writes;
  OK(dormouse_transaction_new(store, &writes));
  OK(dormouse_transaction_pin(writes, 1));
  OK(dormouse_recorder_submit(recorder, writes));
  OK(dormouse_close(store));
  CHECK(count_of(store, JSON({"conditions": ["pinned"]})) == 1);
  FAILS(dormouse_recorder_remember(recorder, &memory), DORMOUSE_CLOSED, "closed");
  dormouse_store_free(store);
  dormouse_transaction_free(writes);
  dormouse_recorder_free(recorder);
}

static void a_night_forgets_and_dreams(void) {
  dormouse_store* store = open_store("night");
  dormouse_night* night;
  dormouse_scene* scene;
  OK(dormouse_nrem(store, &night));
  OK(dormouse_night_draw(night, &scene));
  CHECK(!scene);
  dormouse_night_free(night);

  remember(store, &facing_north, JSON({"score": 0.01}));
  remember(store, &facing_east, NULL);
  dormouse_snapshot* evening = snapshot_of(store);
  char* json;
  OK(dormouse_snapshot_forecast(evening, &json));
  CHECK(holds(json, "\"forgotten\":[1]"));
  OK(dormouse_nrem(store, &night));
  OK(dormouse_night_report(night, &json));
  CHECK(strstr(json, "\"unfinished\":null") && holds(json, "\"forgotten\":[1]"));
  OK(dormouse_snapshot_stats(evening, &json));
  CHECK(holds(json, "\"memories\":2"));

  const float* values;
  size_t width;
  uint64_t dream;
  OK(dormouse_night_seed(night, 7));
  OK(dormouse_night_draw(night, &scene));
  OK(dormouse_scene_vector(scene, "visual", &values, &width));
  CHECK(width == 2 && values[0] == 1);
  INVALID(dormouse_night_keep(night, scene, NAN, NULL), "reaction");
  OK(dormouse_night_keep(night, scene, 0.5f, &dream));
  CHECK(dream == 3 && count_of(store, JSON({"dreams": "only"})) == 1);
  dormouse_scene_free(scene);
  dormouse_night_free(night);
  dormouse_snapshot_free(evening);
  dormouse_store_free(store);
}

static void two_writers_share_a_store_and_a_follower_sees_both(void) {
  dormouse_store *one = open_store("shared"), *other = open_store("shared"), *refused;
  FAILS(dormouse_open("shared", JSON({"exclusive": true}), &refused), DORMOUSE_LOCKED, "locked");
  remember(one, &facing_north, NULL);
  remember(one, &facing_north, NULL);

  dormouse_follower* follower;
  dormouse_changes changes;
  bool arrived;
  OK(dormouse_follower_new(one, &follower));
  OK(dormouse_follower_wait(follower, 0, &changes, &arrived));
  CHECK(!arrived && changes.added_count == 0);
  INVALID(dormouse_follower_wait(follower, NAN, &changes, &arrived), "0 or more");
  OK(dormouse_apply(other, JSON({"pin": 1})));
  OK(dormouse_apply(one, JSON({"forget": 2})));
  remember(other, &facing_east, NULL);
  OK(dormouse_follower_wait(follower, INFINITY, &changes, &arrived));
  CHECK(arrived && changes.added_count + changes.changed_count + changes.removed_count == 3);
  CHECK(changes.changed[0] == 1 && changes.removed[0] == 2 && changes.added[0] == 3);
  dormouse_changes_free(&changes);
  dormouse_follower_free(follower);

  dormouse_claim *held, *wanted;
  OK(dormouse_claim_new(one, "map", &held));
  FAILS(dormouse_claim_new(other, "map", &wanted), DORMOUSE_CLAIMED, "map");
  dormouse_claim_free(held);
  OK(dormouse_claim_new(other, "map", &wanted));
  dormouse_claim_free(wanted);
  dormouse_store_free(one);
  dormouse_store_free(other);
}

static void a_write_gives_up_on_a_writer_that_is_stopped(void) {
  dormouse_store* store;
  INVALID(dormouse_open("busy", JSON({"busy_timeout": -1}), &store), "busy_timeout");
  OK(dormouse_open("busy", JSON({"busy_timeout": 0.05}), &store));
  // A writer holds this lock during its turn.
  const int folder = open("busy", O_RDONLY);
  CHECK(flock(folder, LOCK_EX) == 0);
  FAILS(dormouse_apply(store, JSON({"remember": {"note": "x"}})), DORMOUSE_BUSY, "50ms");
  close(folder);
  OK(dormouse_apply(store, JSON({"remember": {"note": "x"}})));
  dormouse_store_free(store);
}

static void bad_input_is_an_error_that_changes_nothing(void) {
  dormouse_store *store = open_store("bad"), *other = store;
  INVALID(dormouse_open("new", JSON({"creat": true}), &other), "unknown field `creat`");
  CHECK(!other);
  FAILS(dormouse_open("new", JSON({"create": false}), &other), DORMOUSE_NOT_A_STORE, "new");

  const struct {
    dormouse_vector vector;
    const char* words;
  } vectors[] = {
      {{NULL, north, 2}, "modality is NULL"},
      {{"\xff", north, 2}, "not UTF-8"},
      {{"smell", north, 2}, "unknown modality"},
      {{"visual", NULL, 2}, "a vector is NULL"},
      {{"visual", north, 0}, "has width 0"},
      {{"visual", north, 1000}, "has width 1000"},  // Nothing past the two values may be read.
      {{"visual", north, SIZE_MAX}, "over the limit"},
      {{"visual", (const float*)((uintptr_t)north + 1), 2}, "not aligned"},
      {{"visual", (const float[]){NAN, 0}, 2}, "NaN"},
  };
  dormouse_hit hit;
  size_t count;
  for (size_t at = 0; at < sizeof vectors / sizeof *vectors; at++) {
    const dormouse_memory memory = {.vectors = &vectors[at].vector, .vector_count = 1};
    const dormouse_query query = {.vectors = &vectors[at].vector, .vector_count = 1};
    INVALID(dormouse_remember(store, &memory, NULL), vectors[at].words);
    INVALID(dormouse_recall(store, &query, &hit, 1, &count), vectors[at].words);
  }

  const struct {
    dormouse_memory memory;
    const char* words;
  } memories[] = {
      {{.json = ""}, "the memory's JSON"},
      {{.json = JSON({"plaice": [1, 2]})}, "unknown field `plaice`"},
      {{.json = "{\"note\":\"\xc3\"}"}, "not UTF-8"},
      {{.vector_count = 1}, "vectors is NULL"},
      {{.vectors = &facing_east, .vector_count = SIZE_MAX}, "over the limit"},
      {{.payload = "x", .payload_size = 1}, "media_type is NULL"},
      {{.media_type = "a/b", .payload_size = 1}, "payload is NULL"},
      {{.media_type = "a/b", .payload = "x", .payload_size = SIZE_MAX}, "over the limit"},
      {{.json = JSON({"payload": {"media_type": "a/b", "base64": ""}}), .media_type = "a/b"},
       "only one"},
  };
  for (size_t at = 0; at < sizeof memories / sizeof *memories; at++) {
    INVALID(dormouse_remember(store, &memories[at].memory, NULL), memories[at].words);
  }

  const struct {
    dormouse_query query;
    const char* words;
  } queries[] = {
      {{.vector_count = 0}, "needs a first vector"},
      {{&facing_east, 1, NULL, loud}, "weight is 1"},
      {{&facing_east, 1, JSON({"limit": 100}), NULL}, "`limit`"},
      {{&facing_east, 1, JSON({"filter": {"conditions": ["score >"]}}), NULL}, "at character"},
  };
  for (size_t at = 0; at < sizeof queries / sizeof *queries; at++) {
    INVALID(dormouse_recall(store, &queries[at].query, &hit, 1, &count), queries[at].words);
  }
  const dormouse_query query = {.vectors = &facing_east, .vector_count = 1};
  INVALID(dormouse_recall(store, &query, NULL, 1, &count), "hits is NULL");
  INVALID(dormouse_recall(store, &query, &hit, SIZE_MAX, &count), "over the limit");
  INVALID(dormouse_recall(store, &query, &hit, 1, NULL), "count is NULL");
  INVALID(dormouse_recall(store, NULL, &hit, 1, &count), "query is NULL");
  INVALID(dormouse_remember(store, NULL, NULL), "memory is NULL");
  INVALID(dormouse_backup(store, NULL), "path is NULL");
  INVALID(dormouse_nrem(store, NULL), "night is NULL");

  dormouse_transaction* writes;
  OK(dormouse_transaction_new(store, &writes));
  INVALID(dormouse_transaction_put_state(writes, "brain", NULL, 1), "state is NULL");
  INVALID(dormouse_transaction_put_state(writes, "brain", "x", SIZE_MAX), "over the limit");
  INVALID(dormouse_transaction_push_step(writes, &(dormouse_step){.width = 1}),
          "observation is NULL");
  INVALID(dormouse_transaction_push_step(writes, &(dormouse_step){.end = 3}), "end is 3");
  dormouse_transaction_free(writes);

  dormouse_snapshot* snapshot = snapshot_of(store);
  char* json;
  OK(dormouse_snapshot_stats(snapshot, &json));
  CHECK(holds(json, "\"memories\":0,\"dreams\":0,\"steps\":0,\"sleeps\":0"));
  dormouse_snapshot_free(snapshot);
  dormouse_store_free(store);
}

static void note_level(void* context, int32_t level, const char* message) {
  if (strstr(message, "closing")) *(int32_t*)context = level;
}

static void a_failure_that_no_call_can_report_is_logged(void) {
  static int32_t level;
  static const char picture[600000] = {0};
  OK(dormouse_set_logger(note_level, &level));
  INVALID(dormouse_set_logger(note_level, NULL), "already");

  dormouse_store* store;
  dormouse_recorder* recorder;
  OK(dormouse_open("log", JSON({"background": false, "settings": {"bytes_max": 500000}}), &store));
  OK(dormouse_recorder_new(store, &recorder));
  const dormouse_memory large = {
      .media_type = "a/b", .payload = picture, .payload_size = sizeof picture};
  FAILS(dormouse_remember(store, &large, NULL), DORMOUSE_FULL, "budget");
  OK(dormouse_recorder_remember(recorder, &large));
  dormouse_recorder_free(recorder);
  dormouse_store_free(store);
  CHECK(level == 1);
}

static const void* column(const dormouse_batch* batch, const char* name, const char* array,
                          size_t expected_size) {
  const void* values;
  size_t size;
  OK(dormouse_batch_column(batch, name, array, &values, &size));
  CHECK(size == expected_size);
  return values;
}

static void steps_of_arrays_come_back_in_batches(void) {
  dormouse_store* store = open_store("replay");
  dormouse_transaction* writes;
  OK(dormouse_transaction_new(store, &writes));
  const size_t square[] = {2, 2}, pair[] = {2};
  const dormouse_array torques = {NULL, "f32", pair, 1, east, 2 * sizeof(float)};
  // Two streams take turns, and each picture is filled with its step's number.
  for (uint8_t number = 0; number < 6; number++) {
    const uint8_t pixels[] = {number, number, number, number};
    const dormouse_array image = {"image", "u8", square, 2, pixels, sizeof pixels};
    const dormouse_step step = {
        .arrays = &image, .array_count = 1, .action_array = &torques, .reward = 1, .stream = number % 2};
    OK(dormouse_transaction_push_step(writes, &step));
  }
  OK(dormouse_transaction_commit(writes, NULL));

  dormouse_snapshot* snapshot;
  dormouse_replay* replay;
  dormouse_batch* batch;
  OK(dormouse_snapshot_new(store, &snapshot));
  OK(dormouse_replay_new(snapshot, "replay", 1 << 20, &replay));
  OK(dormouse_replay_update(replay, (uint64_t[]){0, 2, 3}, (float[]){0, 0, 0}, 3));
  INVALID(dormouse_replay_save(replay, writes, NULL), "name is NULL");
  INVALID(dormouse_transaction_commit(writes, NULL), "was refused");
  OK(dormouse_replay_save(replay, writes, "replay"));
  OK(dormouse_transaction_commit(writes, NULL));
  const dormouse_sampling sampling = {.windows = 3, .length = 1, .return_steps = 2, .discount = 0.5f};
  // A draw reuses the buffers of a batch that was freed, and leaves a live one alone.
  dormouse_batch* held;
  OK(dormouse_replay_sample(replay, snapshot, &(dormouse_sampling){.windows = 900}, &batch));
  const uintptr_t buffer = (uintptr_t)column(batch, "observations", "image", 3600);
  dormouse_batch_free(batch);
  OK(dormouse_replay_sample(replay, snapshot, &sampling, &held));
  CHECK((uintptr_t)column(held, "observations", "image", 12) == buffer);
  OK(dormouse_replay_sample(replay, snapshot, &sampling, &batch));
  CHECK((uintptr_t)column(batch, "observations", "image", 12) != buffer);
  CHECK(((const uint64_t*)column(batch, "numbers", NULL, 24))[2] == 1);
  CHECK(((const uint8_t*)column(batch, "next_observations", "image", 12))[11] == 5);
  CHECK(((const float*)column(batch, "returns", NULL, 12))[0] == 1.5f);
  CHECK(((const float*)column(batch, "actions", NULL, 24))[4] == east[0]);
  dormouse_batch_free(batch);
  OK(dormouse_snapshot_steps(snapshot, (uint64_t[]){4}, 1, &batch));
  CHECK(((const uint8_t*)column(batch, "observations", "image", 4))[0] == 4);
  dormouse_batch_free(batch);

  const dormouse_step plain = {.observation = east, .width = 2};
  INVALID(dormouse_transaction_push_step(writes, &plain), "image u8[2, 2]");
  INVALID(dormouse_transaction_commit(writes, NULL), "was refused");
  OK(dormouse_transaction_apply(writes, JSON("clear_steps")));
  OK(dormouse_transaction_push_step(writes, &plain));
  OK(dormouse_transaction_commit(writes, NULL));
  dormouse_replay_free(replay);
  CHECK(((const float*)column(held, "returns", NULL, 12))[0] == 1.5f);
  dormouse_batch_free(held);
  dormouse_snapshot_free(snapshot);
  dormouse_transaction_free(writes);
  dormouse_store_free(store);
}

// This runs when the thread's variables are gone, as the destructor of a C++ global does.
static void a_store_works_while_the_process_exits(void) {
  dormouse_store* store = open_store("exit");
  remember(store, &facing_north, NULL);
  dormouse_hit hit;
  size_t count;
  OK(dormouse_recall(store, &(dormouse_query){.vectors = &facing_east, .vector_count = 1}, &hit, 1,
                     &count));
  CHECK(count == 1);
  CHECK(dormouse_apply(store, "{") == DORMOUSE_INVALID && dormouse_last_error());
  dormouse_store_free(store);
}

static void a_vector_of_another_encoder_is_refused(void) {
  dormouse_store* store;
  OK(dormouse_open(
      "encoders.mem",
      JSON({"modalities": [{"name": "visual", "width": 2, "metric": "l2", "encoder": "v1"}]}),
      &store));
  const char* right = JSON({"encoders": {"visual": "v1"}});
  const char* wrong = JSON({"encoders": {"visual": "v2"}});
  const uint64_t id = remember(store, &facing_north, right);
  const dormouse_memory memory = {.json = wrong, .vectors = &facing_north, .vector_count = 1};
  INVALID(dormouse_remember(store, &memory, NULL), "not of \"v2\"");

  dormouse_query query = {.vectors = &facing_north, .vector_count = 1, .json = right};
  dormouse_hit hits[2];
  size_t count;
  OK(dormouse_recall(store, &query, hits, 2, &count));
  CHECK(count == 1 && hits[0].id == id);
  query.json = wrong;
  INVALID(dormouse_recall(store, &query, hits, 2, &count), "not of \"v2\"");
  query.json = JSON({"encoders": {"audio": "v1"}});
  INVALID(dormouse_recall(store, &query, hits, 2, &count), "an encoder but no vector");
  dormouse_store_free(store);
}

int main(void) {
  atexit(a_store_works_while_the_process_exits);
  a_memory_comes_back_whole_after_reopening();
  recall_takes_conditions_and_several_vectors();
  a_vector_of_another_encoder_is_refused();
  an_update_takes_json_and_vectors();
  a_transaction_is_whole_or_nothing();
  the_recorder_queues_until_it_is_full_flushed_or_closed();
  steps_of_arrays_come_back_in_batches();
  a_night_forgets_and_dreams();
  two_writers_share_a_store_and_a_follower_sees_both();
  a_write_gives_up_on_a_writer_that_is_stopped();
  bad_input_is_an_error_that_changes_nothing();
  a_failure_that_no_call_can_report_is_logged();
  return 0;
}
