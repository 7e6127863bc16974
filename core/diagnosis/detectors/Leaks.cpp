// Labels, spread through one forward pass, say at which positions a result may read too far. A cut at such a position
// then shows whether it does.

#include "core/base/Notices.h"
#include "core/diagnosis/Wording.h"
#include "core/diagnosis/detectors/Detectors.h"
#include "core/diagnosis/leaks/Labels.h"
#include "core/diagnosis/leaks/LeakBlame.h"
#include "core/diagnosis/leaks/Promises.h"

#include <fmt/format.h>

namespace backstep {
namespace {

/// A kept element of a result that a cut has moved.
struct Leak {
    AxisCut cut;
    Slot result = 0;
    Dims index;
    double before = 0;
    double after = 0;
};

class LeakSearch {
public:
    LeakSearch(Examination& examination, const AxisPromise& promise)
        : m_examination(examination),
          m_debuggee(examination.debuggee()),
          m_device(m_debuggee.engine().device()),
          m_promise(promise),
          m_results(promisedResults(m_debuggee, promise))
    {
    }

    std::optional<Finding> run()
    {
        AxisCut cut = cutFor(m_debuggee, m_promise);
        if (cut.length < 2) {
            m_examination.skip(Finding::Kind::Leak,
                               fmt::format("{} has only one position along axis {}", m_promise.input, cut.axis));
            return std::nullopt;
        }
        std::optional<Leak> leak = findLeak(cut);
        cut.isReversed = true;
        if (!leak && m_promise.kind == AxisPromise::Kind::Independent)
            leak = findLeak(cut);
        return leak ? std::optional(describe(*leak)) : std::nullopt;
    }

private:
    /// The numbers of the positions at which a result reads a position with a greater number, by the labels.
    std::set<std::int64_t> suspects(const AxisCut& cut) const
    {
        const DimsRef sizes = std::get<Tensor>(m_debuggee.machine().value(cut.input)).sizes();
        Tensor start = Tensor::uninitialized(DType::Float32, sizes.vec());
        std::int64_t next = 0;
        for (float& label : start.writable<float>())
            label = static_cast<float>(cut.numberAt(next++, sizes, cut.axis));
        std::set<std::int64_t> numbers;
        for (const Tensor& labels : labelsOfResults(m_debuggee, cut.input, start, m_results)) {
            std::int64_t element = 0;
            for (const double label : labels.defined() ? labels.toDoubles() : std::vector<double>()) {
                if (const std::int64_t own = cut.numberAt(element++, labels.sizes(), cut.axis);
                    label > static_cast<double>(own))
                    numbers.insert(own);
            }
        }
        return numbers;
    }

    std::optional<Leak> findLeak(AxisCut cut) const
    {
        // Labels err towards suspicion, as through a Fourier transform, which may leave every position suspect.
        constexpr std::int64_t mostSuspectsTried = 12;
        const std::set<std::int64_t> suspected = suspects(cut);
        const Dims all(suspected.begin(), suspected.end());
        const std::int64_t count = std::min(mostSuspectsTried, std::ssize(all));
        Dims cuts;
        for (std::int64_t tried = 0; tried < count; ++tried)
            cuts.push_back(all[tried * (std::ssize(all) - 1) / std::max<std::int64_t>(1, count - 1)]);
        // They know nothing of the branches that other data would take, so these are always tried.
        for (const std::int64_t kept : {std::int64_t{1}, (cut.length + 1) / 2}) {
            if (std::ranges::count(cuts, kept) == 0)
                cuts.push_back(kept);
        }
        for (const std::int64_t kept : cuts) {
            cut.kept = kept;
            if (std::optional<Leak> leak = tryCut(cut))
                return leak;
        }
        return std::nullopt;
    }

    std::optional<Leak> tryCut(const AxisCut& cut) const
    {
        const Program& program = m_debuggee.program();
        const std::unique_ptr<Run> run = cut.alteredRun(m_debuggee.run());
        Machine machine = run->start();
        for (const Slot result : m_results) {
            const Position computed = program.gap(0, program.slot(result).definedAt, Pass::Forward, {});
            if (!run->seek(machine, computed)) {
                m_examination.skip(Finding::Kind::Leak,
                                   fmt::format("with other values of {} the run stops: {}", m_promise.input,
                                               run->failure().value_or(Run::Failure()).message));
                return std::nullopt;
            }
            const Tensor before = m_device.download(std::get<Tensor>(m_debuggee.value(result)));
            const Tensor after = m_device.download(std::get<Tensor>(machine.value(result)));
            if (before.sizes() != after.sizes())
                continue;
            if (const auto element = cut.firstKept(changedElements(before, after), before.sizes(), cut.axis)) {
                const Dims index = unravel(*element, before.sizes());
                return Leak{cut, result, index, before.magnitudesIfComplex().at(index),
                            after.magnitudesIfComplex().at(index)};
            }
        }
        return std::nullopt;
    }

    Finding describe(const Leak& leak) const
    {
        const Program& program = m_debuggee.program();
        const AxisCut& cut = leak.cut;
        const bool isCausal = m_promise.kind == AxisPromise::Kind::Causal;
        const Value& result = *program.slot(leak.result).value;
        const Position computed = program.gap(0, program.slot(leak.result).definedAt, Pass::Forward, {});
        const LeakBlame blame = blameLeak(m_debuggee, cut, leak.result).value_or(LeakBlame{result.node(), computed});
        const std::string what = isCausal ? fmt::format("Later positions of {} leak", m_promise.input)
                                          : fmt::format("Positions of {} mix", m_promise.input);
        return {.kind = Finding::Kind::Leak,
                .mechanism = blame.decides ? "shared_decision"
                             : isCausal    ? "reads_later_position"
                                           : "reads_other_position",
                .position = blame.position,
                .node = blame.node->id(),
                .value = program.slot(cut.input).value->id(),
                .element = Element{computed, result.id(), Pass::Forward, leak.index},
                .title = fmt::format("{} in {}, {}", what, blame.node->op(),
                                     wording::moment(placeOf(program.graph(), blame.position))),
                .cause =
                    fmt::format("Changing {} only {} position {} of axis {} moves {}{} from {} to {}.", m_promise.input,
                                cut.isReversed ? "before" : "after", cut.lastKept(), cut.axis, result.name(),
                                formatDims(leak.index), wording::number(leak.before), wording::number(leak.after)),
                .evidence = {{"axis", std::int64_t{cut.axis}},
                             {"position", leak.index[cut.axis]},
                             {"before", leak.before},
                             {"after", leak.after}},
                .reaches = {result.name()}};
    }

    Examination& m_examination;
    Debuggee& m_debuggee;
    Device& m_device;
    const AxisPromise& m_promise;
    std::vector<Slot> m_results;
};

} // namespace

void findLeaks(Examination& examination)
{
    const std::vector<AxisPromise>& promises = examination.options().promises;
    if (promises.empty())
        examination.skip(Finding::Kind::Leak, "name an axis with --causal or --independent");
    // What the altered runs say of themselves, as of a recorded decision, does not concern the user's run.
    withNotices([](const std::string&) {},
                [&] {
                    for (const AxisPromise& promise : promises) {
                        if (std::optional<Finding> finding = LeakSearch(examination, promise).run())
                            examination.diagnosis().findings.push_back(std::move(*finding));
                    }
                });
}

} // namespace backstep
