#pragma once

#include "core/jit/Plan.h"
#include "core/runtime/machine/Machine.h"
#include "core/runtime/program/NodeTrace.h"

#include <any>
#include <unordered_map>

namespace backstep {

/// One node, traced again for given tensors, so that an analysis can add tensor code of its own.
class NodeReplay {
public:
    /// `tensors` begin with the `replayTensors`: one for each input of the node, and its random key. Any may be
    /// undefined, and those of literals and of repeated inputs are. The rest are the analysis's own.
    NodeReplay(const Engine& engine, const Program::NodeInfo& node, const std::vector<Tensor>& tensors);

    const Program::NodeInfo& node() const { return m_node; }
    prim::Trace& trace() { return m_trace; }
    const NodeTrace& traced() const { return m_traced; }
    /// What stands for one of the tensors, or for a literal, in the trace.
    prim::Expr argument(int position) const { return m_arguments[position]; }

    /// Makes `x` a result of the plan, and gives its position among those.
    int keep(prim::Expr x);
    const std::vector<int>& kept() const { return m_kept; }
    /// Computes `x` now, on the device.
    Tensor evaluate(prim::Expr x);
    /// The positions of the tensors whose elements the kept results need, but which have none.
    std::vector<int> missingData() const;

private:
    NodeTrace traceNode(const std::vector<Tensor>& tensors);

    const Engine& m_engine;
    const Program::NodeInfo& m_node;
    prim::Trace m_trace;
    std::vector<prim::Expr> m_arguments;
    NodeTrace m_traced;
    std::vector<int> m_kept;
};

/// The plans that one analysis makes of replays. A plan serves every trip, and every node that computes alike, such as
/// those of other layers.
class ReplayPlans {
public:
    struct Request {
        const Program::NodeInfo& node;
        /// Tells apart whatever `build` depends on, other than the node and the tensors.
        std::string purpose;
        /// As for NodeReplay. A plan may write into one that nobody else holds.
        std::vector<Tensor> tensors;
        /// Keeps the results, and gives what is needed to understand them.
        std::function<std::any(NodeReplay&)> build;
        /// Computes again a tensor that the run has let go.
        std::function<Tensor(int position)> recompute;
    };

    struct Outcome {
        /// From `build`. Valid until the next run.
        const std::any& outline;
        std::vector<Tensor> results;
    };

    explicit ReplayPlans(const Engine& engine) : m_engine(engine) {}

    Outcome run(Request request);

private:
    struct Variant {
        std::unique_ptr<Plan> plan;
        std::any outline;
    };
    using VariantsByPurpose = std::map<std::string, std::vector<Variant>>;

    const Engine& m_engine;
    std::map<std::string, VariantsByPurpose> m_bySignature;
    std::unordered_map<const Program::NodeInfo*, VariantsByPurpose*> m_byNode;
};

/// What the tensors of a NodeReplay begin with. `inside` gives the trips, and `machine` may be anywhere in the run.
std::vector<Tensor> replayTensors(const Machine& machine, const Program::NodeInfo& node, const Position& inside,
                                  const std::function<Tensor(Slot)>& valueOf);
/// Whether the input at `position` is wired, and is not the same value as an earlier one.
bool isFirstMention(const Program::NodeInfo& node, int position);

} // namespace backstep
