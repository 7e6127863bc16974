#include "core/cpu/Evaluator.h"

#include "core/base/Error.h"

#include <cstring>
#include <numeric>

namespace backstep::cpu {
namespace {

std::array<std::byte, sizeof(double)> bytesOfConstant(const ScalarOp& op)
{
    std::array<std::byte, sizeof(double)> bytes{};
    visitDType(op.dtype, [&]<typename T>(T) {
        const T value = std::is_floating_point_v<T> ? static_cast<T>(op.real) : static_cast<T>(op.integer);
        std::memcpy(bytes.data(), &value, sizeof value);
    });
    return bytes;
}

std::span<const int> operandsOf(const ScalarOp& op)
{
    if (!isElementwise(op.primitive))
        return {};
    return {op.operands.begin(), std::ranges::find(op.operands, -1)};
}

} // namespace

Evaluator::Evaluator(const Formula& formula, ArrayRef<int> results) : m_count(elementCount(formula.sizes))
{
    m_steps.reserve(formula.steps.size());
    m_sources.reserve(formula.steps.size());
    for (const ScalarOp& op : formula.steps)
        addStep(formula, op);
    assignRegisters(formula, results);
}

void Evaluator::addStep(const Formula& formula, const ScalarOp& op)
{
    const int index = countOf(m_steps);
    constexpr std::int64_t costOfFunction = 8;
    const bool isFunction =
        (op.primitive >= Primitive::Exp && op.primitive <= Primitive::Erf) || op.primitive == Primitive::Pow;
    m_cost += isFunction ? costOfFunction : 1;
    Step& step = m_steps.emplace_back(Step{.primitive = op.primitive});
    if (op.primitive == Primitive::Input) {
        const Access& access = formula.inputs[op.operands[0]];
        m_sources.push_back({Walk(access.dtype, formula.sizes, access.strides), index, op.operands[0]});
        step.isUniform = m_sources.back().walk.repeatsEveryTile();
    } else if (op.primitive == Primitive::Constant) {
        m_sources.push_back({Walk(op.dtype, {m_count}, {0}), index});
        step.constant = bytesOfConstant(op);
        step.isUniform = true;
    } else if (op.primitive != Primitive::Iota) {
        const std::span<const int> operands = operandsOf(op);
        std::ranges::copy(operands, step.operands.begin());
        step.isUniform = std::ranges::all_of(operands, [&](int operand) { return m_steps[operand].isUniform; });
        const DType operandType = formula.steps[operands.back()].dtype;
        step.loop = vectorLoop(op.primitive, operandType);
        if (step.loop)
            m_needsPadding = true;
        else
            step.loop = plainLoop(op.primitive, operandType, op.dtype);
        if (!step.loop)
            fail("the CPU device was given an elementwise step that does not take {}", dtypeName(operandType));
    }
}

void Evaluator::assignRegisters(const Formula& formula, ArrayRef<int> results)
{
    constexpr int forever = std::numeric_limits<int>::max();
    std::vector<int> lastUse(m_steps.size(), forever);
    for (int index = 0; index < countOf(m_steps); ++index) {
        for (const int operand : operandsOf(formula.steps[index]))
            lastUse[operand] = m_steps[operand].isUniform ? forever : index;
    }
    for (const int result : results)
        lastUse[result] = forever;

    std::vector<int> unused;
    for (int index = 0; index < countOf(m_steps); ++index) {
        Step& step = m_steps[index];
        // Inputs are loaded ahead of all other steps, and uniform values outlive the tile.
        if (unused.empty() || step.isUniform || step.primitive == Primitive::Input) {
            step.slot = m_registerCount++;
        } else {
            step.slot = unused.back();
            unused.pop_back();
        }
        for (const int operand : operandsOf(formula.steps[index])) {
            if (lastUse[operand] == index) {
                unused.push_back(m_steps[operand].slot);
                lastUse[operand] = forever;
            }
        }
    }
}

int Evaluator::worthwhileParts() const
{
    constexpr double worthSharing = 60'000;
    return static_cast<int>(
        std::clamp<double>(static_cast<double>(m_count * m_cost) / worthSharing, 1, Workers::mostTasks));
}

void Evaluator::bind(std::span<const Binding> inputs, Workspace& workspace, bool copyInputs)
{
    m_inputs = inputs;
    m_registers = workspace.registers(m_registerCount);
    m_copyInputs = copyInputs;
    m_hasUniforms = false;
}

inline void Evaluator::load(const Source& source, Tile tile, bool mayBorrow)
{
    Step& step = m_steps[source.step];
    if (step.isUniform && m_hasUniforms)
        return;
    const bool isConstant = source.input < 0;
    const std::byte* data = isConstant ? step.constant.data() : bytesOf(m_inputs[source.input], source.walk);
    step.values = mayBorrow ? source.walk.find(data, tile) : nullptr;
    if (!step.values) {
        source.walk.read(data, tile, m_registers[step.slot].data());
        step.values = m_registers[step.slot].data();
    }
}

void Evaluator::evaluate(Tile tile)
{
    // Registers have room for a vector loop to overrun; tensors do not.
    const bool staysInTile = !m_needsPadding || tile.length % vectorPadding == 0;
    for (const Source& source : m_sources)
        load(source, tile, staysInTile && !m_copyInputs);
    for (Step& step : m_steps) {
        if (!isElementwise(step.primitive) || (step.isUniform && m_hasUniforms))
            continue;
        std::byte* target =
            step.offered && staysInTile && !step.isUniform ? step.offered : m_registers[step.slot].data();
        if (step.loop) {
            step.loop(target, values(step.operands[0]), values(step.operands[1]), values(step.operands[2]),
                      tile.length);
        } else {
            auto* positions = reinterpret_cast<std::int64_t*>(target);
            std::iota(positions, positions + tile.length, tile.start);
        }
        step.values = target;
    }
    m_hasUniforms = true;
}

} // namespace backstep::cpu
