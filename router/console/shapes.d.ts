// What the console reads of the router's API. Times are milliseconds since the Unix epoch.

export interface Resource {
  memory_mb: number;
  vcores: number;
  named?: Record<string, number>;
}

export interface Subcluster {
  name: string;
  kind: "creel" | "hadoop";
  state: string;
  problem: string | null;
  labels: Record<string, string>;
  nodes: number;
  used: Resource;
  capacity: Resource;
  running_apps: number;
  pending_apps: number;
}

export interface Queue {
  subcluster: string;
  path: string;
  leaf: boolean;
  state: string;
  guaranteed: Resource;
  maximum: Resource;
  used: Resource;
  pending: Resource;
  running_apps: number;
  pending_apps: number;
}

export interface App {
  id: string;
  name: string;
  type: string;
  user: string;
  queue: string;
  subcluster: string;
  state: string;
  final_status: string;
  priority: number;
  tags: string[];
  progress: number;
  containers: number;
  used: Resource;
  submitted: number;
  finished: number | null;
  diagnostics: string;
}

export interface Spend {
  memory_mb_seconds: number;
  vcore_seconds: number;
}

export interface Cost {
  duration_ms: number;
  /** How many it was ever granted. */
  containers: number;
  reserved: Spend;
  used: Spend | null;
  suggestion: { current: Resource; suggested: Resource; rule: string } | null;
}

export interface Attempt {
  id: string;
  subcluster: string;
  state: string;
  started: number | null;
  finished: number | null;
  master_container: string | null;
  master_node: string | null;
  diagnostics: string;
}

export interface AppDetail extends App {
  launched: number | null;
  expires: number | null;
  tracking_url: string | null;
  unmanaged: boolean;
  label: string | null;
  cost: Cost;
  attempts: Attempt[];
}

export interface Why {
  waiting: boolean;
  message: string;
}

export interface Container {
  id: string;
  node: string;
  size: Resource;
  state: string;
  created: number;
  master: boolean;
}

export interface ContainerLogs {
  container: string;
  node: string;
  files: { name: string; bytes: number }[];
}

export interface Logs {
  containers: ContainerLogs[];
  unreachable: Record<string, string>;
}

export interface ClusterNode {
  id: string;
  subcluster: string;
  state: string;
  rack: string;
  label: string | null;
  containers: number;
  used: Resource;
  capacity: Resource;
  health_report: string;
}

/** One page of a search. */
export interface Found {
  next: string | null;
  /** Of all matches, by state. */
  counts: Record<string, number>;
  missing: string[];
}

export interface Usage {
  user: string | null;
  queue: string | null;
  apps: number;
  reserved: Spend;
  used: Spend | null;
}

export interface Entry {
  at: number;
  kind: string;
  subcluster: string | null;
  by: string | null;
  message: string;
  apps: string[];
}

export interface Plugin {
  kind: string;
  name: string;
  release: number | null;
  digest: string;
  scope: { subcluster: string | null; queue: string | null };
  stage: string | { canary: { subcluster: string } };
}

export interface Standing extends Plugin {
  is_default: boolean;
  faults: number;
  last_fault: string | null;
  benched: boolean;
  denials: number;
  compared: number;
  differed: number;
  differences: string[];
}

export interface Place {
  place: string;
  problem: string | null;
  plugins: Standing[];
}

export interface Release extends Plugin {
  at: number;
  by: string | null;
  action: string;
  cause: string | null;
}

/** The answer of each route that the console follows, by the name under which it does. */
export interface Answers {
  subclusters: Subcluster[];
  failover: { held: boolean };
  queues: Queue[];
  apps: Found & { apps: App[] };
  app: AppDetail;
  why: Why;
  containers: { containers: Container[]; next: string | null };
  nodes: Found & { nodes: ClusterNode[] };
  top: { apps: (App & { cost: Cost })[]; missing: string[] };
  usage: { rows: Usage[]; missing: string[] };
  timeline: Entry[];
  plugins: Place[];
  releases: Release[];
}
