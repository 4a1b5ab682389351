/** Dijkstra's algorithm with a bucket queue, since the costs are small integers. */

/**
 * Return the nodes of a shortest path from `source` to `sink`; none if there is no path.
 * @param {number} nNodes
 * @param {import("./types.js").Edge[]} edges They are undirected.
 * @param {number} source
 * @param {number} sink
 */
export function findShortestPath(nNodes, edges, source, sink) {
  /** @type {[node: number, cost: number][][]} */
  const adjacency = Array.from({ length: nNodes }, () => []);
  for (const [i, j, cost] of edges) {
    adjacency[i].push([j, cost]);
    adjacency[j].push([i, cost]);
  }
  // The search starts at `sink`, so each node records the next one on its way there.
  const successors = new Int32Array(nNodes).fill(-1);
  /** @type {[node: number, successor: number][][]} By distance from `sink`. */
  const buckets = [[[sink, sink]]];
  for (let distance = 0; distance < buckets.length; distance++) {
    for (const [node, successor] of buckets[distance] ?? []) {
      if (successors[node] >= 0) continue;
      successors[node] = successor;
      if (node === source) return followSuccessors(successors, source);
      for (const [neighbor, cost] of adjacency[node]) {
        (buckets[distance + cost] ??= []).push([neighbor, node]);
      }
    }
  }
  return [];
}

/**
 * @param {Int32Array} successors The last node is its own successor.
 * @param {number} node
 */
function followSuccessors(successors, node) {
  const path = [node];
  while (successors[node] !== node) path.push((node = successors[node]));
  return path;
}
