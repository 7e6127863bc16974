#include "core/debug/session/SessionInternals.h"

namespace backstep {
namespace {

/// Times one node at a time, waiting for the device. A node with blocks gets the time of all inside it.
class Profiler : public Observer {
public:
    void adjust(const Machine& machine, Machine::Pace& pace) override
    {
        stopAfterOneNode(machine, pace);
        m_charged.clear();
        for (int depth = 1; depth <= machine.depth(); ++depth)
            m_charged.push_back(machine.engine().program().ownerOf(machine.blockAt(depth)).node->id());
        m_node = machine.nextNode();
        m_pass = machine.pass();
        m_computesValues = machine.localPass() == Pass::Forward;
        if (m_node && m_node->kind != Program::NodeKind::Literal)
            m_charged.push_back(m_node->node->id());
        m_began = Clock::now();
    }

    bool arrived(const Machine& machine) override
    {
        machine.engine().device().finish();
        const double seconds = std::chrono::duration<double>(Clock::now() - m_began).count();
        for (const NodeId node : m_charged) {
            NodeProfile& profile = m_profiles.try_emplace(node, NodeProfile{node}).first->second;
            (m_pass == Pass::Forward ? profile.forwardSeconds : profile.backwardSeconds) += seconds;
        }
        if (m_node && m_node->kind != Program::NodeKind::Literal && m_computesValues) {
            NodeProfile& profile = m_profiles[m_node->node->id()];
            ++profile.runs;
            profile.bytes = std::max(profile.bytes, resultBytes(machine));
        }
        return true;
    }

    std::vector<NodeProfile> profiles() const
    {
        std::vector<NodeProfile> all;
        all.reserve(m_profiles.size());
        for (const auto& [node, profile] : m_profiles)
            all.push_back(profile);
        return all;
    }

private:
    using Clock = std::chrono::steady_clock;

    std::size_t resultBytes(const Machine& machine) const
    {
        std::size_t bytes = 0;
        for (const Slot slot : m_node->outputs) {
            if (const auto* tensor = std::get_if<Tensor>(&machine.value(slot)))
                bytes += tensor->count() * elementSize(tensor->dtype());
        }
        return bytes;
    }

    std::map<NodeId, NodeProfile> m_profiles;
    std::vector<NodeId> m_charged;
    const Program::NodeInfo* m_node = nullptr;
    Pass m_pass = Pass::Forward;
    bool m_computesValues = true;
    Clock::time_point m_began;
};

} // namespace

std::vector<NodeProfile> Session::profile()
{
    Engine& engine = *m_internals->engine;
    const Setup& setup = m_internals->setup;
    const auto timedRun = [&] {
        Run run(engine, engine.bindInputs(setup.inputs), setup.edits);
        run.setPoll(setup.poll);
        Machine machine = run.start();
        Profiler profiler;
        run.drive(machine, Position::end(), &profiler);
        return profiler.profiles();
    };
    timedRun(); // Compiles the plans, which is no node's own cost.
    return timedRun();
}

} // namespace backstep
