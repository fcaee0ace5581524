// Copies the body of a short loop, so that several rounds share one addition and one check. Each
// copy keeps its own branch, so the number of rounds need not be known.
#include <algorithm>
#include <array>

#include "runtime/optimiser/graph.h"

namespace perfslice::runtime {
namespace {

constexpr size_t kLargestBody = 40;
constexpr size_t kUnrolledInstructions = 64;
constexpr size_t kMostCopies = 8;
constexpr uint64_t kLeastRounds = 16;

// The nodes of the innermost loop whose header is order[position], with the header first. It is
// empty if the loop is not worth unrolling.
void find_body(const Graph& graph, size_t position, NodeList& body) {
  const NodeIndex header = graph.order[position];
  const auto in_body = [&](const Edge& edge) {
    return edge.to == header || std::ranges::count(body, edge.to) != 0;
  };
  size_t size = 0;
  uint64_t going_round = 0;
  body.clear();
  for (size_t at = graph.order.size(); at-- != position;) {
    const Node& node = graph.nodes[graph.order[at]];
    if (std::ranges::none_of(node.edges(), in_body)) continue;
    size += node.size;
    if (size > kLargestBody || body.size() == kLargestBody || node.calls_out() ||
        node.ending == Ending::kCase || (node.is_header && at != position))
      return body.clear();
    for (const Edge& edge : node.edges())
      going_round += edge.to == header ? node.weight_of(edge) : 0;
    body.push_back(graph.order[at]);
  }
  std::ranges::reverse(body);
  const uint64_t weight = graph.nodes[header].weight;
  if (body.empty() || body[0] != header || going_round < weight - weight / kLeastRounds)
    body.clear();
}

void unroll(Graph& graph, const NodeList& body, size_t copies) {
  const size_t first_added = graph.nodes.size();
  const auto index_in = [&](size_t copy, size_t member) {
    return static_cast<NodeIndex>(
        copy % copies == 0 ? body[member] : first_added + (copy - 1) * body.size() + member);
  };
  for (const NodeIndex member : body)
    graph.nodes[member].weight = graph.nodes[member].weight / copies + 1;
  for (size_t copy = 1; copy < copies; ++copy) {
    for (const NodeIndex member : body) graph.nodes.push_back(graph.nodes[member]);
  }
  for (size_t copy = 0; copy < copies; ++copy) {
    for (size_t member = 0; member < body.size(); ++member) {
      for (Edge& edge : graph.nodes[index_in(copy, member)].edges()) {
        const size_t target = std::ranges::find(body, edge.to) - body.begin();
        if (target != body.size()) edge.to = index_in(target == 0 ? copy + 1 : copy, target);
      }
    }
  }
}

}  // namespace

void unroll_loops(Graph& graph) {
  if (!graph.may(wire::kUnrolling)) return;
  const uint64_t work = graph.work();
  const size_t most_unchecked =
      std::min<size_t>(kUnrolledInstructions, graph.plan->longest_unchecked / 2);
  NodeList body;
  for (size_t position = 0; position < graph.order.size(); ++position) {
    constexpr uint64_t kMostWorkPerRound = 500;
    const Node& header = graph.nodes[graph.order[position]];
    if (!header.is_header || header.weight < work / kMostWorkPerRound) continue;
    find_body(graph, position, body);
    if (body.empty()) continue;
    uint64_t body_work = 0;
    for (const NodeIndex member : body)
      body_work += graph.nodes[member].weight * graph.nodes[member].size;
    const size_t copies = std::min(most_unchecked * header.weight / (body_work + 1), kMostCopies);
    if (copies > 1 && copies * body.size() < graph.nodes.room()) unroll(graph, body, copies);
  }
  graph.sort_from(Graph::kRoot);
}

}  // namespace perfslice::runtime
