// Dormouse, a memory database for robots. The manual's page is docs/c.md.
//
// These rules hold for every function:
//
// - It returns DORMOUSE_OK, or else dormouse_last_error() tells why it failed. Its outputs then
//   hold nothing to free.
// - Text is UTF-8 and ends with a NUL. A path may be any bytes.
// - A pointer may be NULL only where its comment says so, or where its length is 0.
// - It copies what it keeps, so its arguments need to live only until it returns.
// - Handles may be freed in any order, and each function that frees also takes NULL.
// - A forked child must neither use nor free its parent's handles.

#ifndef DORMOUSE_H
#define DORMOUSE_H

// Generated from tools/c/src by `UPDATE_HEADER=1 cargo test -p dormouse-c header`.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The most values that a vector can have.
#define DORMOUSE_WIDTH_MAX 16384

// The most bytes that a payload can have.
#define DORMOUSE_PAYLOAD_BYTES_MAX (64 << 20)

// How a call ended. Later releases may add values.
typedef enum {
  DORMOUSE_OK = 0,
  // An argument cannot be used: a NULL, a wrong width, a mistake in JSON or in a condition.
  DORMOUSE_INVALID = 1,
  // No memory has the id or the key.
  DORMOUSE_NOT_FOUND = 2,
  // The path holds no store, or one that a later release wrote.
  DORMOUSE_NOT_A_STORE = 3,
  // Another writer has the store open, and one of the two must be the only one.
  DORMOUSE_LOCKED = 4,
  // The store was opened for reading.
  DORMOUSE_READ_ONLY = 5,
  // The store has been closed.
  DORMOUSE_CLOSED = 6,
  // Stored bytes fail their checksum.
  DORMOUSE_DAMAGED = 7,
  // The disk or the budget has no room for the write.
  DORMOUSE_FULL = 8,
  // The recorder is given writes faster than the disk takes them.
  DORMOUSE_BACKLOG_FULL = 9,
  // The operating system refused. After a failed commit, reopen the store.
  DORMOUSE_IO = 10,
  // A bug in Dormouse.
  DORMOUSE_INTERNAL = 11,
  // Another process has not ended its commit in time. Nothing was written.
  DORMOUSE_BUSY = 12,
  // Another program holds the claim.
  DORMOUSE_CLAIMED = 13,
} dormouse_status;

// Whether and how a step ends its episode.
typedef enum {
  DORMOUSE_END_NONE = 0,
  // The task was over, so no reward follows.
  DORMOUSE_END_TERMINAL = 1,
  // The episode was cut short.
  DORMOUSE_END_TRUNCATED = 2,
} dormouse_end;

// Steps as columns. Read it with `dormouse_batch_column`.
typedef struct dormouse_batch dormouse_batch;

// The sole right to a job in a store, until it is freed or its process ends.
typedef struct dormouse_claim dormouse_claim;

// Tells of each change to a store, whichever process makes it. It is for one thread at a time.
typedef struct dormouse_follower dormouse_follower;

// The time after an NREM, in which the store can dream. It is for one thread at a time.
typedef struct dormouse_night dormouse_night;

// Checks and queues writes, and returns at once, however slow the disk is. They are committed about
// once a second. Any number of threads may use it at once.
typedef struct dormouse_recorder dormouse_recorder;

// The priorities that one learner gives to a store's steps, and its cache of them. It is for one
// thread at a time.
typedef struct dormouse_replay dormouse_replay;

// A moment that never happened: for each modality, the vector of a memory drawn by its score.
typedef struct dormouse_scene dormouse_scene;

// A store at one commit. It never changes, and any number of threads may read it at once. The text
// and the arrays that its functions return are the caller's, to pass to `dormouse_free`.
typedef struct dormouse_snapshot dormouse_snapshot;

// A robot's memory, in one folder. Any number of threads may use it at once.
typedef struct dormouse_store dormouse_store;

// Writes that happen whole or not at all. It holds no lock, and is for one thread at a time. If
// adding a write has failed, the commit fails too.
typedef struct dormouse_transaction dormouse_transaction;

// A vector in one modality.
typedef struct {
  const char *modality;
  const float *values;
  size_t width;
} dormouse_vector;

// A memory to be stored. Any part may be left as zero.
typedef struct {
  // All its other parts, such as {"place":[2,1.5],"fields":{"room":"hall"},"tags":["dock"]}.
  const char *json;
  const dormouse_vector *vectors;
  size_t vector_count;
  // The payload's type, such as "image/jpeg". NULL if there is no payload.
  const char *media_type;
  const void *payload;
  size_t payload_size;
} dormouse_memory;

// What a recall asks for.
typedef struct {
  // At least one. Only memories that have all their modalities match.
  const dormouse_vector *vectors;
  size_t vector_count;
  // NULL, or the filter and other options, such as {"filter":{"conditions":["score > 2"]}}.
  const char *json;
  // NULL to weigh the vectors equally, or a weight for each. The first must be 1.
  const float *weights;
} dormouse_query;

// A memory that a query found.
typedef struct {
  uint64_t id;
  // How far it is from the query, in the modality's metric.
  float distance;
} dormouse_hit;

// Values of one type in a shape, such as a picture. The last axis varies fastest.
typedef struct {
  // NULL for an action, and for an observation that is a single array.
  const char *name;
  // "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64" or "bool".
  const char *dtype;
  const size_t *shape;
  size_t axes;
  const void *values;
  // In bytes.
  size_t size;
} dormouse_array;

// What was observed, what was done, and the reward that followed. What is not used is 0 or NULL.
typedef struct {
  // The observation, if it is a vector of floats.
  const float *observation;
  size_t width;
  // The action, if it is an integer.
  uint32_t action;
  float reward;
  // A `dormouse_end`.
  uint32_t end;
  // The environment or robot that it comes from.
  uint32_t stream;
  // The observation, if it is one or several arrays.
  const dormouse_array *arrays;
  size_t array_count;
  // The action, if it is an array.
  const dormouse_array *action_array;
  // What the last action of an episode led to: `width` floats, or `array_count` arrays.
  const float *final_observation;
  const dormouse_array *final_arrays;
} dormouse_step;

// What a transaction has done.
typedef struct {
  // The id of each memory that was remembered, in order. Pass it to `dormouse_free`.
  uint64_t *ids;
  size_t id_count;
  // How many memories its updates were for.
  size_t updated;
  // How many of the memories that were to be remembered unless known were known.
  size_t known;
} dormouse_committed;

// What to draw.
typedef struct {
  // How many windows to draw. Each has `length` consecutive steps of one episode.
  size_t windows;
  size_t length;
  // How many steps before each window come with it, as for a burn-in.
  size_t context;
  // How many rewards a return sums at most. 0 counts as 1.
  size_t return_steps;
  // From 0 to 1.
  float discount;
  // How far the weights undo the priorities, from 0 to 1.
  float correction;
  // Whether to ignore the priorities.
  bool uniform;
  // Whether the learner only bootstraps from a window's last step, which then has weight 0.
  bool bootstrap;
  uint64_t seed;
} dormouse_sampling;

// The ids of the memories that were added, changed and removed, each in rising order. Pass it to
// `dormouse_changes_free`.
typedef struct {
  uint64_t *added;
  size_t added_count;
  uint64_t *changed;
  size_t changed_count;
  uint64_t *removed;
  size_t removed_count;
} dormouse_changes;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why this thread's last failed call failed. It is never NULL, and lasts until the next failure.
const char *dormouse_last_error(void);

// The library's release, such as "0.1.0".
const char *dormouse_version(void);

// Opens the store in the folder `path`, or makes one. `options` is NULL, or JSON such as
// {"modalities":[{"name":"visual","width":512,"metric":"cosine"}],"settings":{"bytes_max":2000000}}.
dormouse_status dormouse_open(const char *path,
                              const char *options,
                              dormouse_store **store);

// Commits what the recorders hold, and reports any failure. The store then takes no writes. It can
// still be read, and must still be freed.
dormouse_status dormouse_close(const dormouse_store *store);

// Frees the handle. The store closes once its transactions, recorders, nights and followers are
// freed too.
void dormouse_store_free(dormouse_store *store);

// Adds a memory, or updates the one that has its key. It returns once that would survive a power
// cut. `id` may be NULL.
dormouse_status dormouse_remember(const dormouse_store *store,
                                  const dormouse_memory *memory,
                                  uint64_t *id);

// Changes memories, durably, and tells how many. `target` is JSON: {"ids":[7]}, {"key":"door"} or
// {"filter":{...}}. So is `change`, such as {"set":{"fields":{"open":true}},"unset":["note"]}.
// `parts` can take the place of its "set", to give vectors or a payload. `change`, `parts` and
// `updated` may be NULL.
dormouse_status dormouse_update(const dormouse_store *store,
                                const char *target,
                                const char *change,
                                const dormouse_memory *parts,
                                size_t *updated);

// Commits any one operation, given as JSON, such as {"forget":7} or {"remove_state":"brain"}.
dormouse_status dormouse_apply(const dormouse_store *store, const char *operation);

// Takes in all that other processes have committed. A store that is open for writing also does
// that before each write, and by itself once a second.
dormouse_status dormouse_refresh(const dormouse_store *store);

// Builds the index now if many vectors are not indexed yet. Call it after a bulk load.
dormouse_status dormouse_reindex(const dormouse_store *store);

// Frees the space of all that is forgotten and rebuilds the indexes, with no decay.
dormouse_status dormouse_compact(const dormouse_store *store);

// Copies the store into a new or empty folder, while others go on writing.
dormouse_status dormouse_backup(const dormouse_store *store, const char *path);

// Puts up to `limit` of the best matches into `hits`, best first, and their number into `count`.
//
// # Safety
// `hits` must have room for `limit`.
dormouse_status dormouse_recall(const dormouse_store *store,
                                const dormouse_query *query,
                                dormouse_hit *hits,
                                size_t limit,
                                size_t *count);

// As `dormouse_recall`, in a snapshot, where every hit's details can still be read.
//
// # Safety
// `hits` must have room for `limit`.
dormouse_status dormouse_snapshot_recall(const dormouse_snapshot *snapshot,
                                         const dormouse_query *query,
                                         dormouse_hit *hits,
                                         size_t limit,
                                         size_t *count);

// Takes a snapshot, which is cheap and never waits for a writer.
dormouse_status dormouse_snapshot_new(const dormouse_store *store, dormouse_snapshot **snapshot);

// Frees a snapshot. Until then, the space of what has since been forgotten is not given back.
void dormouse_snapshot_free(dormouse_snapshot *snapshot);

// All of a memory but its vectors and its payload's bytes, as JSON.
dormouse_status dormouse_snapshot_details(const dormouse_snapshot *snapshot,
                                          uint64_t id,
                                          char **json);

// A memory's vector, exactly as it was given. `values` is NULL if it has none in this modality.
dormouse_status dormouse_snapshot_vector(const dormouse_snapshot *snapshot,
                                         uint64_t id,
                                         const char *modality,
                                         float **values,
                                         size_t *width);

// A memory's payload. `bytes` is NULL if it has none. Its media type is among the details.
dormouse_status dormouse_snapshot_payload(const dormouse_snapshot *snapshot,
                                          uint64_t id,
                                          uint8_t **bytes,
                                          size_t *size);

// The id of the memory that has this key, or 0 if none has.
dormouse_status dormouse_snapshot_find(const dormouse_snapshot *snapshot,
                                       const char *key,
                                       uint64_t *id);

// The ids that a listing asks for, in its order. `listing` is NULL for all memories, or JSON such
// as {"filter":{"tags":["dock"]},"order":"time","descending":true,"limit":10}.
dormouse_status dormouse_snapshot_list(const dormouse_snapshot *snapshot,
                                       const char *listing,
                                       uint64_t **ids,
                                       size_t *count);

// How many memories pass a filter, which is NULL, or JSON such as {"conditions":["score > 2"]}.
dormouse_status dormouse_snapshot_count(const dormouse_snapshot *snapshot,
                                        const char *filter,
                                        size_t *count);

// The newest version of a state. `bytes` is NULL if there is none.
dormouse_status dormouse_snapshot_state(const dormouse_snapshot *snapshot,
                                        const char *name,
                                        uint8_t **bytes,
                                        size_t *size);

// The version before the newest, to fall back on. `bytes` is NULL if there is none.
dormouse_status dormouse_snapshot_previous_state(const dormouse_snapshot *snapshot,
                                                 const char *name,
                                                 uint8_t **bytes,
                                                 size_t *size);

// The steps that are kept have the numbers from `first` up to, but without, `end`.
dormouse_status dormouse_snapshot_step_range(const dormouse_snapshot *snapshot,
                                             uint64_t *first,
                                             uint64_t *end);

// Reads one step that has a vector of floats and an integer action. Pass its
// observation to `dormouse_free`.
dormouse_status dormouse_snapshot_step(const dormouse_snapshot *snapshot,
                                       uint64_t number,
                                       dormouse_step *step);

// How many memories, dreams and steps there are, and other counts, as JSON.
dormouse_status dormouse_snapshot_stats(const dormouse_snapshot *snapshot, char **json);

// The modalities and the settings, as JSON.
dormouse_status dormouse_snapshot_schema(const dormouse_snapshot *snapshot, char **json);

// What an NREM would merge and forget now, as JSON.
dormouse_status dormouse_snapshot_forecast(const dormouse_snapshot *snapshot, char **json);

// Starts a transaction.
dormouse_status dormouse_transaction_new(const dormouse_store *store,
                                         dormouse_transaction **transaction);

// Frees a transaction, and abandons the writes that are not committed.
void dormouse_transaction_free(dormouse_transaction *transaction);

// Adds a memory, or updates the one that has its key.
dormouse_status dormouse_transaction_remember(dormouse_transaction *transaction,
                                              const dormouse_memory *memory);

// Adds a memory, unless the setting "merge_within" takes another for the same thing. Then that one
// is reinforced, and its id stands for this memory.
dormouse_status dormouse_transaction_remember_unless_known(dormouse_transaction *transaction,
                                                           const dormouse_memory *memory);

// Changes memories, with the arguments of `dormouse_update`.
dormouse_status dormouse_transaction_update(dormouse_transaction *transaction,
                                            const char *target,
                                            const char *change,
                                            const dormouse_memory *parts);

// Removes a memory, and the dreams that were made from it.
dormouse_status dormouse_transaction_forget(dormouse_transaction *transaction, uint64_t id);

// Raises a memory's score, because it was of use.
dormouse_status dormouse_transaction_reinforce(dormouse_transaction *transaction, uint64_t id);

// Keeps a memory from fading, and from giving way to a budget.
dormouse_status dormouse_transaction_pin(dormouse_transaction *transaction, uint64_t id);

// Lets a memory fade again.
dormouse_status dormouse_transaction_unpin(dormouse_transaction *transaction, uint64_t id);

// Stores a new version of a named blob. The version before it is kept too.
//
// # Safety
// `bytes` must be `size` long.
dormouse_status dormouse_transaction_put_state(dormouse_transaction *transaction,
                                               const char *name,
                                               const void *bytes,
                                               size_t size);

// Adds a step to the replay log, unless it does not fit the layout that the first step gave that.
dormouse_status dormouse_transaction_push_step(dormouse_transaction *transaction,
                                               const dormouse_step *step);

// Adds any operation, given as JSON, such as {"configure":{"patch":{"decay":0.02}}}.
dormouse_status dormouse_transaction_apply(dormouse_transaction *transaction,
                                           const char *operation);

// Has the next commit leave out the writes to memories that are gone, instead of failing. Another
// program may have removed them since they were read.
dormouse_status dormouse_transaction_skip_missing(dormouse_transaction *transaction);

// Returns once the writes would survive a power cut. Whether or not that succeeds, the transaction
// is then empty and can be used again. `committed` may be NULL.
dormouse_status dormouse_transaction_commit(dormouse_transaction *transaction,
                                            dormouse_committed *committed);

// Makes a recorder. It hears only of its own refused writes, so keep it while you write.
dormouse_status dormouse_recorder_new(const dormouse_store *store, dormouse_recorder **recorder);

// Frees a recorder. What it has queued is still committed.
void dormouse_recorder_free(dormouse_recorder *recorder);

// Queues a memory. It gets its id when it is committed, so give it a key to find it by.
dormouse_status dormouse_recorder_remember(const dormouse_recorder *recorder,
                                           const dormouse_memory *memory);

// Queues a transaction's writes, which are still all or nothing. Whether or not that succeeds, the
// transaction is then empty and can be used again.
dormouse_status dormouse_recorder_submit(const dormouse_recorder *recorder,
                                         dormouse_transaction *transaction);

// Waits until all that is queued is durable. It fails if a write of this recorder has been refused
// since its last flush, as by the budget.
dormouse_status dormouse_recorder_flush(const dormouse_recorder *recorder);

// How many of its writes were refused when their turn came. It never waits.
dormouse_status dormouse_recorder_refused(const dormouse_recorder *recorder, size_t *count);

// Roughly how many bytes wait to be committed, from all recorders of the store.
dormouse_status dormouse_recorder_backlog(const dormouse_recorder *recorder, size_t *bytes);

// Starts a replay, with the priorities that were saved in the state `name`, if any. It keeps up to
// `cache_bytes` of steps in RAM.
dormouse_status dormouse_replay_new(const dormouse_snapshot *snapshot,
                                    const char *name,
                                    size_t cache_bytes,
                                    dormouse_replay **replay);

// Frees a replay, with the priorities that were not saved.
void dormouse_replay_free(dormouse_replay *replay);

// Draws from the snapshot's steps, and reads them with their returns and next observations. Each
// window takes `context + length` rows. The batch is empty if there is nothing to draw. Free each
// batch before the next draw, which then reuses its buffers.
dormouse_status dormouse_replay_sample(dormouse_replay *replay,
                                       const dormouse_snapshot *snapshot,
                                       const dormouse_sampling *sampling,
                                       dormouse_batch **batch);

// Sets the priorities, from 0 to 4000, of the steps with these numbers. Padding is skipped.
//
// # Safety
// Both arrays must have `count` items.
dormouse_status dormouse_replay_update(dormouse_replay *replay,
                                       const uint64_t *numbers,
                                       const float *priorities,
                                       size_t count);

// Puts the priorities into the state `name`, to be durable with the rest of the transaction.
dormouse_status dormouse_replay_save(const dormouse_replay *replay,
                                     dormouse_transaction *transaction,
                                     const char *name);

// Reads the steps with these numbers. The batch has the columns up to "streams".
//
// # Safety
// `numbers` must have `count` items.
dormouse_status dormouse_snapshot_steps(const dormouse_snapshot *snapshot,
                                        const uint64_t *numbers,
                                        size_t count,
                                        dormouse_batch **batch);

// The names, types and shapes of the steps' arrays as JSON, which is `null` if the log takes any.
dormouse_status dormouse_snapshot_step_layout(const dormouse_snapshot *snapshot, char **json);

// Lends a column until the batch is freed. `size` is in bytes. The columns are:
//
// - "numbers": uint64_t, where UINT64_MAX is padding, whose row is zeros
// - "observations", "next_observations": the array `array_name`, which is NULL if it has no name
// - "actions": int64_t, or the action's array
// - "rewards", "weights", "returns", "discounts": float
// - "ends", "streams": uint32_t
// - "has_next": bool
dormouse_status dormouse_batch_column(const dormouse_batch *batch,
                                      const char *column,
                                      const char *array_name,
                                      const void **values,
                                      size_t *size);

// Frees a batch, and so the columns that it has lent.
void dormouse_batch_free(dormouse_batch *batch);

// Sleeps: merges what repeats, lowers every unpinned score, removes what reaches zero, and gives
// the space back. Other threads go on meanwhile.
dormouse_status dormouse_nrem(const dormouse_store *store, dormouse_night **night);

// Frees a night.
void dormouse_night_free(dormouse_night *night);

// What the NREM merged and forgot, as JSON for `dormouse_free`. Its "unfinished" is null, or tells
// why space was not given back. The NREM is committed all the same, and must not be repeated.
dormouse_status dormouse_night_report(const dormouse_night *night, char **json);

// Seeds the draws. By default the seed follows from the store's history.
dormouse_status dormouse_night_seed(dormouse_night *night, uint64_t seed);

// Draws a scene, and changes nothing. `scene` is NULL if there is nothing to dream of.
dormouse_status dormouse_night_draw(dormouse_night *night, dormouse_scene **scene);

// Stores a scene as a dream, with the dreamer's reaction, and boosts its sources. `id` may be NULL.
dormouse_status dormouse_night_keep(dormouse_night *night,
                                    const dormouse_scene *scene,
                                    float reaction,
                                    uint64_t *id);

// The scene's vector in a modality, or NULL if it has none. The values stay the scene's own.
dormouse_status dormouse_scene_vector(const dormouse_scene *scene,
                                      const char *modality,
                                      const float **values,
                                      size_t *width);

// Frees a scene, whether or not it was kept.
void dormouse_scene_free(dormouse_scene *scene);

// Starts to follow the commits after the last one that the store has taken in.
dormouse_status dormouse_follower_new(const dormouse_store *store, dormouse_follower **follower);

// Frees a follower.
void dormouse_follower_free(dormouse_follower *follower);

// Waits for a commit, for up to so many seconds, which may be INFINITY. `changes` tells what all
// commits since the last call did. If the time runs out, it is empty and `arrived` is false.
dormouse_status dormouse_follower_wait(dormouse_follower *follower,
                                       double seconds,
                                       dormouse_changes *changes,
                                       bool *arrived);

// A new snapshot of the store as the follower last saw it, which has all that was added.
dormouse_status dormouse_follower_snapshot(const dormouse_follower *follower,
                                           dormouse_snapshot **snapshot);

// What has changed since an older snapshot of the same store.
dormouse_status dormouse_snapshot_changes_since(const dormouse_snapshot *snapshot,
                                                const dormouse_snapshot *older,
                                                dormouse_changes *changes);

// Frees the three arrays, and leaves the struct empty.
void dormouse_changes_free(dormouse_changes *changes);

// Takes the claim of this name, or fails at once with DORMOUSE_CLAIMED. It stops no write.
// Programs use it to agree on who does a job, such as keeping a state. A name has up to 64
// lower-case letters, digits and hyphens, and is not "writer" or "indexer".
dormouse_status dormouse_claim_new(const dormouse_store *store,
                                   const char *name,
                                   dormouse_claim **claim);

// Gives a claim up.
void dormouse_claim_free(dormouse_claim *claim);

// Has `log` told of what no call could report, such as a damaged memory that recall left out. Its
// level is 1 for an error, 2 for a warning and 3 for information. `context` may be NULL. Without
// this call such messages are dropped. It can be made once in a process.
//
// # Safety
// Any thread may call `log`, until the process ends. It must neither throw nor call Dormouse.
dormouse_status dormouse_set_logger(void (*log)(void *context, int32_t level, const char *message),
                                    void *context);

// Frees text or an array that a function has returned.
//
// # Safety
// Nothing may use it afterwards.
void dormouse_free(void *pointer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DORMOUSE_H */
