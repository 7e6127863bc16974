#include "core/formats/torch/recorded/Calls.h"

#include "core/formats/torch/aten/Emitter.h"
#include "core/formats/torch/aten/NoGrad.h"
#include "core/formats/torch/aten/table/Distributions.h"
#include "core/formats/torch/recorded/Replays.h"
#include "core/ops/BeyondOnnx.h"

#include <set>

namespace backstep::recorded {
namespace {

using aten::Symbol;

std::int64_t codeOfDTypeNamed(const std::string& name)
{
    const auto found = std::ranges::find(allDTypes(), name, dtypeName);
    if (found == allDTypes().end())
        aten::refuse("the dtype {} is not supported", name);
    return aten::scalarTypeCode(*found);
}

bool isPythonNumber(const Argument& result)
{
    return result.kind == Argument::Kind::Bool || result.kind == Argument::Kind::Int ||
           result.kind == Argument::Kind::Float || result.kind == Argument::Kind::Complex;
}

Tensor scalarOf(const Argument& number, DType dtype)
{
    if (number.kind == Argument::Kind::Complex)
        return Tensor::fromDoubles(realTypeOf(complexTypeOf(dtype)), {2}, {number.real, number.imaginary}).asComplex();
    return number.kind == Argument::Kind::Float ? Tensor::full(dtype, {}, number.real)
                                                : Tensor::fromInts(dtype, {}, {number.integer});
}

} // namespace

/// Of one call.
class Calls::Translation {
public:
    Translation(Calls& calls, const Call& call)
        : m_calls(calls),
          m_context(calls.m_context),
          m_recording(m_context.recording),
          m_values(m_context.values),
          m_call(call),
          m_name(aten::withoutHeaderWrite(m_recording.operators[call.op])),
          m_bareName(m_name.substr(0, m_name.find('.'))),
          m_builder(m_context.builder(m_bareName)),
          m_operands(call.tensorOperands())
    {
        collectTensors(call.out, m_results);
    }

    std::vector<Value*> run()
    {
        if (m_bareName == "aten::detach" && m_operands.size() == 1 && m_values.isRefused(m_operands[0]->value())) {
            for (const Argument* result : m_results)
                m_values.defineAsRefused(result->value(), "a private result of a kernel");
            return {};
        }
        for (const Argument* operand : m_operands) {
            m_variables.push_back(variableFor(*operand));
            m_held.push_back(m_variables.back()->read(m_builder).value);
        }
        try {
            requireSupportedTensors();
            if (!m_call.results)
                compute();
            else if (!triesToCompute())
                replay();
        } catch (const aten::Unsupported& reason) {
            leaveOpaque(reason);
        }
        return m_resultsIfRaised;
    }

private:
    bool writesTo(int value) const { return std::ranges::count(m_call.writes, value) > 0; }

    /// Whether a keyword argument is an `out=`, which only takes a result.
    bool isDestination(const Argument& keyword) const
    {
        return keyword.kind == Argument::Kind::Tensor && writesTo(keyword.value());
    }

    /// An operand to which the framework passes no gradient, though ours would, is read and written through `detach`.
    VariablePtr variableFor(const Argument& operand)
    {
        const int value = operand.value();
        // A kernel's private results, such as a workspace, are only for its gradient, which does without them here.
        if (m_values.isRefused(value) && (m_call.results || m_bareName.find("_backward") != std::string::npos))
            return std::make_shared<aten::Variable>(Symbol());
        VariablePtr variable = m_values.variable(m_builder, value);
        const bool isCut = operand.requiresGradient ? !m_call.recordsGradients : m_calls.m_hasRequiredGradient[value];
        if (operand.requiresGradient)
            m_calls.m_hasRequiredGradient[value] = true;
        const bool cutsItself = m_bareName == "aten::detach" || isPythonNumber(m_call.out);
        if (!isCut || cutsItself || !m_context.isAtTop())
            return variable;
        VariablePtr detached = Values::viewOf(m_builder, variable, "detach");
        if (!m_call.recordsGradients)
            aten::markAsFromNoGrad(detached->read(m_builder).value);
        return detached;
    }

    int positionOf(const Argument& operand) const
    {
        // The operands of a long `cat` are asked for in order.
        if (m_next >= countOf(m_operands) || m_operands[m_next] != &operand)
            m_next = static_cast<int>(std::ranges::find(m_operands, &operand) - m_operands.begin());
        return m_next++;
    }

    void requireSupportedTensors() const
    {
        for (const auto* tensors : {&m_operands, &m_results}) {
            for (const Argument* tensor : *tensors) {
                if (const std::string& what = m_recording.windowOf(tensor->value()).unsupported; !what.empty())
                    aten::refuse("{} is not supported", what);
            }
        }
        for (const int value : m_call.writes)
            m_values.requireWritable(value);
    }

    Symbol symbolOf(const Argument& argument) const
    {
        switch (argument.kind) {
        case Argument::Kind::None: return {};
        case Argument::Kind::Bool: return Symbol::ofBool(argument.integer != 0);
        case Argument::Kind::Int: return Symbol::ofInt(argument.integer);
        case Argument::Kind::Float: return Symbol::ofFloat(argument.real);
        case Argument::Kind::Complex: return aten::Emitter(m_builder)("Complex", {argument.real, argument.imaginary});
        case Argument::Kind::Text: return Symbol::ofString(argument.text);
        case Argument::Kind::DTypeName: return Symbol::ofInt(codeOfDTypeNamed(argument.text));
        case Argument::Kind::Tensor: {
            Value* held = m_held[positionOf(argument)];
            return held ? m_values.symbolFor(argument.value(), held) : Symbol();
        }
        case Argument::Kind::Unsupported: aten::refuse("{} is not supported", argument.text);
        case Argument::Kind::List: break;
        }
        aten::Symbols items;
        for (const Argument& item : argument.items)
            items.push_back(symbolOf(item));
        return Symbol::ofList(std::move(items));
    }

    aten::Invocation invocation() const
    {
        aten::Invocation call{m_name};
        for (const Argument& argument : m_call.arguments)
            call.positional.push_back(symbolOf(argument));
        for (const auto& [keyword, argument] : m_call.keywords) {
            if (!isDestination(argument))
                call.keywords.emplace_back(keyword, symbolOf(argument));
        }
        if (m_call.kept >= 0) {
            const Tensor& kept = m_recording.tensors[m_call.kept];
            call.keywords.emplace_back("kept", Symbol::ofTensor(m_builder.constant(kept), kept.dtype(), kept.rank()));
        }
        return call;
    }

    VariablePtr variableAt(int position) const
    {
        if (position >= countOf(m_call.arguments) || m_call.arguments[position].kind != Argument::Kind::Tensor)
            aten::refuse("{} is not supported with these arguments", m_bareName);
        return m_variables[positionOf(m_call.arguments[position])];
    }

    /// The table may have learnt the operator since the recording was made. A draw must still be replayed.
    bool triesToCompute()
    {
        const NodeId first = m_context.graph->nodeIdLimit();
        try {
            aten::call(m_builder, invocation());
        } catch (const aten::Unsupported&) {
            return false;
        }
        for (NodeId id = first; id < m_context.graph->nodeIdLimit(); ++id) {
            const Node* node = m_context.graph->node(id);
            if (const Operator* definition = node ? findOperator(node->op()) : nullptr;
                definition && definition->isRandom)
                return false;
        }
        compute();
        return true;
    }

    void compute()
    {
        if (isPythonNumber(m_call.out) && !m_operands.empty()) {
            markPythonsRead();
        } else if (isByStrides()) {
            const Argument& base = *m_operands.front();
            const bool passesGradient = !m_context.isAtTop() || !isFloat(m_recording.layoutOf(base.value()).dtype) ||
                                        (base.requiresGradient && m_call.recordsGradients);
            m_values.defineByStrides(m_builder, base.value(), m_results.front()->value(), passesGradient);
        } else if (!isPythonNumber(m_call.out)) {
            const aten::Invocation call = invocation();
            const aten::TrackedOutcome outcome =
                aten::callAndWrite(m_builder, call, [&](int position) { return variableAt(position); }, true);
            defineResults(call, outcome);
            replayDraws(call);
            markShapeOfData();
        }
    }

    bool isByStrides() const
    {
        return (m_bareName == "aten::as_strided" || m_bareName == "aten::as_strided_") && m_operands.size() == 1 &&
               m_results.size() == 1;
    }

    void markPythonsRead()
    {
        Symbol seen = m_bareName == "aten::_local_scalar_dense"
                          ? m_values.symbolFor(m_operands.front()->value(), m_held.front())
                          : aten::call(m_builder, invocation()).result;
        if (!seen.value)
            return;
        Value* recorded = m_builder.constant(scalarOf(m_call.out, seen.dtype.value_or(DType::Float64)));
        m_calls.m_latestDecision = markDecision(m_context, m_builder, seen.value, recorded);
    }

    /// Python may have used such a size as a number, or branched on it, and no call would show that.
    void markShapeOfData() const
    {
        static const std::set<std::string_view> always{
            "aten::nonzero",    "aten::masked_select",      "aten::_unique2",
            "aten::unique_dim", "aten::unique_consecutive", "aten::unique_dim_consecutive",
            "aten::bincount"};
        const auto isMask = [&](const Argument* index) {
            return m_recording.layoutOf(index->value()).dtype == DType::Bool;
        };
        const bool selectsByMask = m_bareName == "aten::index" && !m_operands.empty() &&
                                   std::any_of(m_operands.begin() + 1, m_operands.end(), isMask);
        if (m_results.empty() || !(selectsByMask || always.contains(m_bareName)))
            return;
        const int result = m_results.front()->value();
        const Dims& sizes = m_recording.layoutOf(result).sizes;
        markDecision(m_context, m_builder, m_builder.add("shape", {m_values.read(m_builder, result).value}),
                     m_builder.constant(Tensor::fromInts(DType::Int64, {countOf(sizes)}, sizes)), "the shape");
    }

    /// PyTorch's operators give views of their first operand only.
    bool isView(int result) const
    {
        return !m_operands.empty() && m_values.shareStorage(m_operands.front()->value(), result);
    }

    void defineResults(const aten::Invocation& call, const aten::TrackedOutcome& outcome)
    {
        if (m_call.hasRaised) {
            for (const Symbol& result :
                 outcome.result.hasItems() ? outcome.result.items : aten::Symbols{outcome.result}) {
                if (result.isTensor())
                    m_resultsIfRaised.push_back(result.value);
            }
        } else if (outcome.target) {
            const int written =
                m_operands[std::ranges::find(m_variables, outcome.target) - m_variables.begin()]->value();
            for (const Argument* result : m_results)
                m_values.defineOn(written, result->value(), m_values.variable(m_builder, written));
        } else if (m_call.out.kind == Argument::Kind::Tensor) {
            defineResult(m_call.out, outcome.result, call, std::nullopt);
        } else if (!m_results.empty()) {
            const aten::Symbols parts = aten::unpack(m_builder, outcome.result, countOf(m_call.out.items));
            for (int index = 0; index < countOf(parts); ++index)
                defineResult(m_call.out.items[index], parts[index], call, index);
        }
    }

    void defineResult(const Argument& spelled, Symbol result, const aten::Invocation& call, std::optional<int> element)
    {
        if (spelled.kind == Argument::Kind::List && !spelled.items.empty())
            aten::refuse("a list of lists as the result of {} is not supported", m_bareName);
        if (spelled.kind != Argument::Kind::Tensor)
            return;
        const int value = spelled.value();
        if (!result.isTensor()) {
            m_values.defineAsRefused(value, fmt::format("result {} of {}", element.value_or(0), m_bareName));
            return;
        }
        if (const DType dtype = m_recording.layoutOf(value).dtype; result.dtype && result.dtype != dtype)
            result = aten::Emitter(m_builder).cast(result, dtype);
        result = m_values.symbolFor(value, result.value);
        if (!isView(value) ||
            std::ranges::any_of(m_call.keywords, [&](const auto& keyword) { return isDestination(keyword.second); })) {
            overwrite(value, result.value);
            return;
        }
        m_values.defineOn(m_operands.front()->value(), value,
                          m_values.isWrittenLater(value)
                              ? std::make_shared<aten::Variable>(result, m_variables.front(), call, element)
                              : std::make_shared<aten::Variable>(result));
    }

    void replayDraws(const aten::Invocation& call) const
    {
        std::vector<Value*> parameters;
        for (const Contents& operand : m_call.operands.value_or(std::vector<Contents>())) {
            const auto found = std::ranges::find(m_operands, operand.value, &Argument::value);
            if (!m_call.drew.empty() && found != m_operands.end())
                parameters.insert(parameters.end(),
                                  {m_held[found - m_operands.begin()], m_context.constantOf(m_builder, operand)});
        }
        for (const Contents& drawn : m_call.drew) {
            Value* draw =
                replayDraw(m_context, m_builder, drawn, m_values.read(m_builder, drawn.value).value, parameters);
            if (m_bareName == "aten::_standard_gamma")
                draw =
                    aten::reparameterisedGamma(aten::Emitter(m_builder), call.positional.at(0), Symbol::ofTensor(draw))
                        .value;
            overwrite(drawn.value, draw);
        }
        const bool saysKeptShare = m_bareName == "aten::_fused_dropout";
        if ((saysKeptShare || m_bareName == "aten::native_dropout") && !m_call.drew.empty() && m_results.size() == 2 &&
            call.positional.size() >= 2) {
            const aten::Emitter emit(m_builder);
            const double kept = saysKeptShare ? call.positional[1].asReal() : 1 - call.positional[1].asReal();
            const Symbol& input = call.positional[0];
            const Symbol mask = emit.castLike(m_values.read(m_builder, m_results[1]->value()), input);
            m_values.define(m_results[0]->value(),
                            emit("mul", {emit("mul", {input, mask}), kept == 0 ? 0.0 : 1 / kept}).value);
        }
    }

    /// For a result or a written operand.
    void overwrite(int value, Value* held) const
    {
        for (std::size_t position = 0; position < m_operands.size() && !m_call.writes.empty(); ++position) {
            const int operand = m_operands[position]->value();
            if (m_values.areSameWindow(operand, value) && writesTo(operand) && m_held[position]) {
                m_variables[position]->write(m_builder, m_values.symbolFor(value, held));
                m_values.defineOn(operand, value, m_values.variable(m_builder, operand));
                return;
            }
        }
        m_values.define(value, held);
    }

    void replay() const
    {
        for (const Contents& result : *m_call.results) {
            if (isView(result.value) && m_call.writes.empty() && m_values.isWrittenLater(result.value))
                aten::refuse("{} is not supported as a view of a tensor that is then written to", m_bareName);
        }
        if (m_call.results->empty() && m_operands.empty())
            return;
        const std::vector<Value*> results = replayCall(m_context, m_call, m_held);
        for (std::size_t index = 0; index < results.size(); ++index)
            overwrite((*m_call.results)[index].value, results[index]);
    }

    /// The model still opens, and a run refuses the node by name.
    void leaveOpaque(const aten::Unsupported& reason)
    {
        if (m_call.hasRaised) {
            const std::string message = m_recording.exception ? m_recording.exception->description : "it raised";
            m_builder.append(op::Raise, {}, {{"message", message}}, 0);
            return;
        }
        const Node* node =
            m_builder.append(m_bareName.find("::") == std::string::npos ? "aten::" + m_bareName : m_bareName, m_held,
                             {{std::string(unsupportedAttribute), reason.what()}}, countOf(m_results));
        for (int index = 0; index < countOf(m_results); ++index)
            m_values.define(m_results[index]->value(), node->output(index));
    }

    Calls& m_calls;
    Context& m_context;
    const Recording& m_recording;
    Values& m_values;
    const Call& m_call;
    const std::string m_name;
    const std::string m_bareName;
    const aten::Builder m_builder;
    const std::vector<const Argument*> m_operands;
    std::vector<const Argument*> m_results;
    /// For each operand: its variable, and what that held before the call.
    aten::Variables m_variables;
    std::vector<Value*> m_held;
    std::vector<Value*> m_resultsIfRaised;
    mutable int m_next = 0;
};

std::vector<Value*> Calls::translate(const Call& call)
{
    m_latestDecision = nullptr;
    return Translation(*this, call).run();
}

} // namespace backstep::recorded
