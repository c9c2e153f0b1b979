// What the server answers. See src/api and src/live. Times are Unix microseconds,
// or RFC 3339 where they are text.

interface Store {
  name: string;
  path: string;
  identity: string;
  bytes: number | null;
  bytes_max: number | null;
  merges: boolean;
  reads_words: boolean;
  reads_pictures: boolean;
  picture_bytes_max: number;
  revision: number;
  memories: number;
  dreams: number;
  sleeps: number;
  evicted: number;
  damaged: number;
  placed: number;
  tags: [tag: string, memories: number][];
  /** The empty name stands for places without a frame. */
  frames: string[];
  modalities: { name: string; width: number; memories: number }[];
  has_feelings: boolean;
  score_initial: number;
  score_max: number;
  nights: { number: number; dusk: number | null; dawn: number | null }[];
  days: { number: number; ticks: number; reward: number; collisions: number }[];
  actions: string[];
  is_live: boolean;
  problem: string | null;
}

/** A vector to be drawn. A wide one has been thinned out. */
interface Sketch {
  modality: string;
  encoder: string;
  values: number[];
  things: number[] | null;
}

/** A memory in brief, as every list shows it. */
interface Card {
  id: string;
  time: number;
  score: number;
  pinned: boolean;
  nights_left: number | null;
  revision: number;
  caption: string | null;
  outcome: [action: number, outcome: number] | null;
  heading: number | null;
  frame: string | null;
  fields: [name: string, text: string][];
  sightings: [count: number, first: number] | null;
  is_dream: boolean;
  feeling: number | null;
  media: "image" | "audio" | "scan" | "file" | null;
  sketch: Sketch | null;
}

/** A memory that is gone or unreadable. `absence` says why. */
interface Absent {
  id: string;
  absence: string;
  sketch?: Sketch | null;
}

type Meaning = "feeling" | "strangeness" | "reaction";
type Metric = "cosine" | "l2" | "dot";

interface Scene {
  card: Card | Absent;
  night: number;
  reaction: number;
  meaning: Meaning;
  parts: { modality: string; card: Card | Absent }[];
}

interface Memory {
  card: Card;
  /** The engine's JSON form of a memory, as far as the page uses it. */
  details: {
    key: string | null;
    note: string | null;
    source: string | null;
    tags: string[];
    place: number[] | null;
    payload?: { media_type: string };
  };
  fields: [name: string, text: string][];
  episode: string | null;
  dreamt: number;
  sketches: Sketch[];
  scene: Scene | null;
}

/** A point, on the map or in pixels. */
type Spot = [x: number, y: number];
type Box = [left: number, bottom: number, right: number, top: number];
/** A group of memories: how many, their mean score, and their most intense feeling. */
type Tally = [count: number, score: number, feeling: number | null];
/** The memories in one cell of the map. `leader` is the id of the one that stands for them. */
type Dot = [leader: string, at: Spot, heading: number | null, tally: Tally];

interface Paged {
  page: number;
  pages: number;
}

/** The map, and the list beside it. The kind `unplaced` lists memories that the map cannot place. */
interface MapData {
  matches: number;
  laid_out: number;
  is_sample: boolean;
  layout: string | null;
  frame: string | null;
  space: string;
  bounds: Box | null;
  dots: Dot[];
  hits: (Spot | null)[];
  list: Paged & { kind: "sight" | "dot" | "unplaced"; count: number; cards: (Card | Absent)[] };
}

/** The results of a search. */
interface Findings {
  notes: (Card | Absent)[];
  notes_count: number;
  modality: string | null;
  metric: Metric | null;
  failure: string | null;
  visits: { card: Card | Absent; distance: number; since: number; until: number }[];
  unsearched: number;
}

interface Scan {
  angle_min: number;
  angle_step: number;
  ranges: (number | null)[];
}

interface Bin {
  first: string;
  last: string;
  tally: Tally;
}

/** A period of the timeline. The long pauses between periods are cut out. */
interface Stretch {
  since: number;
  until: number;
  bins: (Bin | null)[];
}

/** The dreams of one night. */
interface Journal extends Paged {
  nights: [night: number, dreams: number][];
  night: number;
  reactions: [dream: string, reaction: number, meaning: Meaning][];
  scenes: Scene[];
}

interface Forgetting {
  scores: number[];
  score_step: number;
  losses: number[];
  nights_step: number;
  pinned: number;
  decay: number;
  reinforcement: number;
  consolidated: number;
  forgotten: number;
  forgotten_dreams: number;
  merged: number;
  survivors: number;
  evictions: { card: Card | Absent; stand_in: Card | Absent | null; novelty: number }[];
  gaps: { written: number; gone: number; time: number | null }[];
  tonight: Paged & {
    leaving: {
      card: Card | Absent;
      cause: "score" | "merge" | "cap" | "source";
      survivor: string | null;
    }[];
  };
  weakest: (Card | Absent)[];
}

/** The latest state of a live robot. */
interface News {
  now: {
    state: "awake" | "nrem" | "rem";
    day: number;
    action: string;
    reaction: number | null;
    world: { rows: string[]; cell_metres: number; corner: Spot; is_simulated: boolean };
    pose: [x: number, y: number, heading: number];
    radius: number;
    sonars: [bearing: number, range: number][];
    camera: { width: number; rgb: number[] };
    hormones: number[];
    battery: number;
    faults: string[];
  };
  history: {
    ticks: number;
    today: {
      ticks: number;
      reward: number;
      collisions: number;
      good: number;
      bad: number;
      deciders: [name: string, ticks: number][];
      is_partial: boolean;
    };
    decider: string;
    vetoes: { reason: string; action: string; tick: number }[];
    trail: Spot[];
    curve: { ticks_per_point: number; points: number[] };
    grouchy: boolean;
  };
  recalled: (Card | Absent)[];
  dream: Scene | null;
  pace: number | null;
  press: {
    button: "good" | "bad" | "noise";
    outcome: "waiting" | "felt" | "woke" | "asleep" | "expired";
  } | null;
  clock: number;
  age_ms: number;
}

interface Answers {
  store: Store;
  map: MapData;
  timeline: Stretch[];
  memory: Memory | null;
  nearest:
    | {
        modality: string;
        metric: Metric;
        hits: { distance: number; card: Card | Absent }[];
      }[]
    | null;
  search: Findings | null;
  dreams: Journal | null;
  forgetting: Forgetting;
  live: News | null;
}

type Download = "payload" | "thumbnail";
type Child = Node | string | null | undefined | false;
type Query = Record<string, string | number | boolean | null | undefined>;

/** A tab of the page. It is updated when the address or the store changes. */
interface View {
  element: HTMLElement;
  update(signal: AbortSignal): Promise<void>;
  /** It is also updated when this changes. */
  stamp?(): unknown;
  /** Shows which memory is close up. */
  point?(memory: Memory | null): void;
}
