#include "core/diagnosis/search/Reading.h"

#include "core/diagnosis/search/ValueSweep.h"

namespace backstep {
namespace {

class RowCollector : public ValueSweep::Listener {
public:
    explicit RowCollector(const Engine& engine) : m_engine(engine) {}

    void crossed(const NodeFollower::Outcome& /*outcome*/) override {}

    void reached(const ValueSweep::Source& source, const Trail& trail) override
    {
        const Value& value = *m_engine.program().slot(source.slot).value;
        if (source.kind == ValueSweep::Source::Kind::Input && !value.isParameter())
            std::ranges::move(rowsOf(value, m_engine.device().download(std::get<Tensor>(trail.marks))),
                              std::back_inserter(rows));
    }

    std::vector<InputRows> rows;

private:
    const Engine& m_engine;
};

} // namespace

std::vector<InputRows> rowsBehind(Passages& passages, const std::map<Slot, Tensor>& masks, const Position& reader)
{
    Engine& engine = passages.debuggee().engine();
    Masks operations(engine);
    NodeFollower follower(passages, operations, Following::Reads);
    RowCollector collector(engine);
    ValueSweep sweep(passages, operations, follower, collector);
    for (const auto& [slot, mask] : masks)
        sweep.mark(slot, reader, {mask});
    // The gradients that a backward block is given say nothing of rows, but the values that it reads do.
    const auto entered = std::ranges::find_if(reader.levels, &Position::Level::isBackwardBlock);
    if (entered != reader.levels.end()) {
        const Program& program = engine.program();
        const Program::NodeInfo* owner = &program.block(0).nodes[reader.levels.front().index];
        for (auto level = reader.levels.begin() + 1; level != entered; ++level)
            owner = &program.block(owner->blocks[level->block]).nodes[level->index];
        const int block = owner->blocks.back();
        sweep.runBackwardBlock(*owner, program.gap(block, program.block(block).size(), Pass::Backward, reader));
    }
    sweep.run();
    return std::move(collector.rows);
}

std::vector<InputRows> rowsOf(const Value& input, const Tensor& mask)
{
    const Dims marked = markedElements(mask);
    std::vector<InputRows> parts;
    for (int axis = 0; axis < std::min(mask.rank(), 2) && !marked.empty(); ++axis) {
        const std::int64_t length = mask.sizes()[axis];
        const std::int64_t stride = elementCount(mask.sizes().slice(axis + 1));
        std::vector<bool> isTouched(length);
        for (const std::int64_t element : marked)
            isTouched[element / stride % length] = true;
        InputRows part{input.name(), axis};
        for (std::int64_t row = 0; row < length; ++row) {
            if (isTouched[row])
                part.rows.push_back(row);
        }
        if (std::ssize(part.rows) < length)
            parts.push_back(std::move(part));
    }
    return parts;
}

Dims markedElements(const Tensor& mask)
{
    const Tensor dense = mask.contiguous();
    const bool* marks = dense.data<bool>();
    Dims positions;
    for (std::int64_t position = 0, count = dense.count(); position < count; ++position) {
        if (marks[position])
            positions.push_back(position);
    }
    return positions;
}

} // namespace backstep
