#include "core/formats/torch/recorded/Interface.h"

#include "core/formats/recording/Imported.h"
#include "core/formats/torch/aten/Emitter.h"
#include "core/ops/Recorded.h"
#include "core/ops/Updates.h"

#include <numeric>

namespace backstep::recorded {
namespace {

/// What `backward(inputs=...)` has named, or nothing if some backward pass was for all leaves, or there was none.
std::optional<std::set<int>> chosenLeaves(const Recording& recording)
{
    std::optional<std::set<int>> chosen;
    for (const Event& event : recording.events) {
        const auto* backward = std::get_if<Backward>(&event.what);
        if (backward && !backward->only)
            return std::nullopt;
        if (backward)
            (chosen ? *chosen : chosen.emplace()).insert(backward->only->begin(), backward->only->end());
    }
    return chosen;
}

/// Such operators also give statistics and workspaces that only their own gradient reads.
bool givesOnlyFirstResultToPython(std::string_view name)
{
    return name.starts_with("aten::_") || name.starts_with("aten::native_") || name.starts_with("aten::cudnn_") ||
           name.find("_forward") != std::string_view::npos || name.find("_with_indices") != std::string_view::npos;
}

} // namespace

Interface::Interface(Context& context) : m_context(context)
{
    const Recording& recording = context.recording;
    const std::optional<std::set<int>> chosen = chosenLeaves(recording);
    std::set<int> reached;
    for (const LeafGradient& gradient : recording.gradients)
        reached.insert(gradient.value);
    for (const bool ofStep : {true, false}) {
        for (const OutsideTensor& tensor : recording.outside) {
            const bool isAsked = tensor.requiresGradient && (!chosen || chosen->contains(tensor.value));
            if (tensor.kind != OutsideTensor::Kind::Literal && ofStep == (tensor.kind == OutsideTensor::Kind::Input))
                addInput(tensor, isAsked || reached.contains(tensor.value));
        }
    }
    for (const Event& event : recording.events) {
        const auto* call = std::get_if<Call>(&event.what);
        if (call && recording.operators[call->op] == "aten::ones_like" && call->out.kind == Argument::Kind::Tensor &&
            !context.values.isWrittenLater(call->out.value()))
            m_ones.insert(call->out.value());
    }
}

void Interface::addInput(const OutsideTensor& tensor, bool isDifferentiated)
{
    Value* input = addOutsideInput(*m_context.graph, m_context.recording, tensor, isDifferentiated);
    m_context.values.define(tensor.value, input);
    m_inputs.push_back({&tensor, input, m_context.values.variable(m_context.builder(), tensor.value),
                        isDifferentiated && isFloat(input->stored()->tensor.dtype())});
    m_inputsByValue[tensor.value] = input;
}

Value* Interface::inputFor(int value) const
{
    const auto found = m_inputsByValue.find(value);
    return found == m_inputsByValue.end() ? nullptr : found->second;
}

void Interface::addLosses(const Backward& backward)
{
    const aten::Emitter emit(m_context.builder());
    for (const Backward::Loss& loss : backward.losses) {
        aten::Symbol term = m_context.values.read(emit.builder(), loss.value);
        if (isComplex(term.dtype.value_or(DType::Bool))) {
            const aten::Symbol seed = emit("detach", {m_context.values.read(emit.builder(), loss.seed)});
            term = emit("real", {emit("mul", {term, emit("conj", {seed})})});
            m_recordedLoss.reset();
        } else if (!m_ones.contains(loss.seed)) {
            term = emit("mul", {term, emit("detach", {m_context.values.read(emit.builder(), loss.seed)})});
            m_recordedLoss.reset();
        }
        if (term.rank != 0)
            term = emit("sum", {term});
        m_loss = m_loss ? emit("add", {aten::Symbol::ofTensor(m_loss), term}).value : term.value;
        if (m_recordedLoss) {
            const std::vector<double> elements = m_context.recording.tensorOf(loss).toDoubles();
            *m_recordedLoss += std::accumulate(elements.begin(), elements.end(), 0.0);
        }
    }
}

/// For a write, it is the whole tensor that was written to.
std::vector<int> Interface::unreadValues() const
{
    const Recording& recording = m_context.recording;
    const Values& values = m_context.values;
    std::vector<int> made;
    std::vector<bool> isUnread(recording.values.size());
    for (const Event& event : recording.events) {
        const auto* call = std::get_if<Call>(&event.what);
        // Python's `item()` leaves no tensor that would stand for its operand.
        if (!call || (call->out.kind != Argument::Kind::Tensor && call->out.kind != Argument::Kind::List))
            continue;
        for (const Argument* operand : call->tensorOperands())
            isUnread[operand->value()] = isUnread[values.rootOf(operand->value())] = false;
        std::vector<const Argument*> results;
        collectTensors(call->out, results);
        if (givesOnlyFirstResultToPython(recording.operators[call->op]) && !results.empty())
            results.resize(1);
        for (const Argument* result : results) {
            made.push_back(call->writes.empty() ? result->value() : values.rootOf(result->value()));
            isUnread[made.back()] = true;
        }
    }
    std::erase_if(made, [&](int value) {
        const bool isFirstMention = isUnread[value];
        isUnread[value] = false;
        return !isFirstMention || inputFor(value) || !values.isDefined(value) ||
               elementCount(recording.layoutOf(value).sizes) == 0;
    });
    return made;
}

void Interface::addOutputs(const std::vector<Value*>& resultsIfRaised)
{
    const aten::Builder builder = m_context.builder();
    Block* root = m_context.graph->root();
    if (m_loss) {
        if (const std::optional<double> scale = m_context.recording.lossScale)
            m_loss = builder.add(op::ScaledLoss, {m_loss}, {{"factor", *scale}});
        if (!m_loss->isBlockInput())
            m_loss->setName("loss");
        root->registerOutput(m_loss);
        return;
    }
    std::vector<int> unread = unreadValues();
    // The first output is the one that is differentiated, and a program's last float is the likeliest loss.
    const auto isOfFloats = [&](int value) { return isFloat(m_context.recording.layoutOf(value).dtype); };
    if (const auto last = std::find_if(unread.rbegin(), unread.rend(), isOfFloats); last != unread.rend())
        std::rotate(unread.begin(), last.base() - 1, last.base());
    std::vector<Value*> outputs = resultsIfRaised;
    for (const int value : unread)
        outputs.push_back(m_context.values.read(builder, value).value);
    std::set<Value*> seen;
    for (Value* output : outputs) {
        if (seen.insert(output).second)
            root->registerOutput(output);
    }
}

void Interface::addUpdates()
{
    for (const Input& input : m_inputs) {
        Value* next = input.variable->lastHeld().value;
        if (next == input.value || !input.value->isParameter())
            continue;
        const std::string& path = input.value->name();
        const std::size_t dot = path.rfind('.');
        const aten::Builder inModule(m_context.graph->root(),
                                     {.modulePath = dot == std::string::npos ? "" : path.substr(0, dot)});
        inModule.append(op::Update, {input.value, next}, {}, 0)->setName(path + ".update");
    }
}

std::set<ValueId> Interface::exampleInputs() const
{
    std::set<ValueId> examples;
    for (const Input& input : m_inputs) {
        if (!input.value->isParameter())
            examples.insert(input.value->id());
    }
    return examples;
}

std::vector<std::string> Interface::withRespectTo() const
{
    std::vector<std::string> names;
    for (const Input& input : m_inputs) {
        if (input.isDifferentiated)
            names.push_back(input.value->name());
    }
    return names;
}

} // namespace backstep::recorded
