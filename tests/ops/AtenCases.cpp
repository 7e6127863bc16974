#include "tests/ops/AtenCases.h"

#include "core/base/Files.h"
#include "core/ir/Lint.h"
#include "core/ops/Operator.h"
#include "core/ops/Retype.h"
#include "tests/ops/Harness.h"

#include <QJsonArray>
#include <QJsonDocument>

#include <sstream>

namespace backstep::test {
namespace {

using aten::Symbol;

bool spellsTensor(const QString& text)
{
    return !text.startsWith('\'') && text.contains('[');
}

bool hasTypes(Dialect dialect)
{
    return dialect == Dialect::Export || dialect == Dialect::Recording;
}

Symbol constantSpelled(const QString& text)
{
    if (text.startsWith('\''))
        return Symbol::ofString(text.mid(1).chopped(1).toStdString());
    if (text == "True" || text == "False")
        return Symbol::ofBool(text == "True");
    bool isInteger = false;
    if (const std::int64_t number = text.toLongLong(&isInteger); isInteger)
        return Symbol::ofInt(number);
    return text == "None" ? Symbol() : Symbol::ofFloat(text.toDouble());
}

/// The graph of one case. Its inputs are the tensors among the arguments, in order.
class AtenProgram {
public:
    AtenProgram(const AtenCase& use, Dialect dialect) : m_use(use), m_dialect(dialect)
    {
        const QStringList names = use.fields["names"].toString().split(' ');
        const QStringList keywords = use.fields["keywords"].toString().split(' ', Qt::SkipEmptyParts);
        invocation.name = "aten::" + use.name().substr(0, hasTypes(dialect) ? -1 : use.name().find('.'));
        int position = 0;
        for (const auto& value : use.fields["values"].toArray()) {
            const Symbol argument = symbolOf(value);
            const QString name = names.value(position);
            const bool isPositional = position++ < use.fields["positional"].toInt();
            const bool isNamed = dialect == Dialect::Export && !name.isEmpty();
            if (dialect == Dialect::PrintedIr || (isPositional && !isNamed))
                invocation.positional.push_back(argument);
            else if (isPositional || keywords.contains(name))
                invocation.keywords.emplace_back(name.toStdString(), argument);
        }
    }

    Symbol symbolOf(const QJsonValue& value)
    {
        if (value.isArray()) {
            aten::Symbols items;
            for (const auto& item : value.toArray())
                items.push_back(symbolOf(item));
            return Symbol::ofList(items);
        }
        if (const QStringList parts = value.toString().split(' '); parts.front() == "complex")
            return aten::call(builder, {"Complex", {constantSpelled(parts.at(1)), constantSpelled(parts.at(2))}})
                .result;
        if (!spellsTensor(value.toString()))
            return constantSpelled(value.toString());
        const Tensor tensor = parseTensor(value.toString().toStdString());
        Value* input = m_graph->root()->addInput();
        m_inputs.push_back({input->name(), tensor});
        return hasTypes(m_dialect) ? Symbol::ofTensor(input, tensor.dtype(), tensor.rank()) : Symbol::ofTensor(input);
    }

    void expect(const Symbol& actual, const QJsonValue& expected)
    {
        if (expected.isArray()) {
            const QJsonArray items = expected.toArray();
            if (!actual.hasItems())
                expect(aten::call(builder, {"len", {actual}}).result, QString::number(items.size()));
            const aten::Symbols elements = aten::unpack(builder, actual, countOf(items));
            for (int index = 0; index < items.size(); ++index)
                expect(elements[index], items[index]);
            return;
        }
        QString text = expected.toString();
        if (actual.isComplexNumber)
            text.replace("complex", "c128[]");
        const Symbol constant = spellsTensor(text) ? Symbol::ofTensor(nullptr) : constantSpelled(text);
        if (actual.kind != constant.kind || actual.text != constant.text)
            fail("it gives {}, not {}", actual.toString(), text.toStdString());
        if (actual.isTensor())
            addOutput(actual, parseTensor(text.toStdString()));
        else if (actual.isNumber())
            addOutput(builder.atRunTime(actual), *builder.atRunTime(constant).value->literal());
    }

    void expectOutcome()
    {
        const aten::Outcome outcome = aten::call(builder, invocation);
        if (m_use.fields.contains("moments"))
            expect(outcome.result.hasItems() ? outcome.result.items[0] : outcome.result, m_use.fields["result"][0]);
        else if (m_use.fields.contains("result"))
            expect(outcome.result, m_use.fields["result"]);
        if (m_use.fields.contains("changed"))
            expect(outcome.changed.value(), m_use.fields["changed"]);
    }

    void checkValues(const std::shared_ptr<Device>& device) const
    {
        if (const auto problems = lint(*m_graph); !problems.empty())
            fail("{}", problems.front().message);
        const NamedTensors outputs = Executable(m_graph, device).run(m_inputs);
        const QJsonValue moments = m_use.fields["moments"];
        for (int index = 0; index < countOf(m_expected); ++index) {
            if (moments.isArray())
                requireMoments(outputs[index].tensor, m_expected[index],
                               {moments[0].toDouble(), moments[1].toDouble()});
            else
                requireRecorded(outputs[index].tensor, m_expected[index], fmt::format("result {}", index));
        }
    }

    void checkGradients(const std::shared_ptr<Device>& device)
    {
        const QJsonArray recorded = m_use.fields["gradients"].toArray();
        if (recorded.isEmpty())
            return;
        std::vector<Value*> terms;
        for (int index = 0; index < countOf(m_expected); ++index) {
            if (const Tensor weights = arrivingGradient(m_expected[index], 1); weights.defined())
                terms.push_back(weightedTerm(*m_graph->root(), m_graph->root()->outputs()[index], weights));
        }
        m_graph->root()->insertOutput(0, builder.add(op::List, terms));
        const NamedTensors gradients = Executable(m_graph, device).differentiate(m_inputs).gradients;
        const bool isNarrow = std::ranges::any_of(
            m_expected, [](const Tensor& result) { return realTypeOf(result.dtype()) == DType::Float32; });
        for (int index = 0; index < recorded.size(); ++index) {
            if (recorded[index].isNull())
                continue;
            // What is computed in float32 has no better a gradient for a float64 operand.
            const Tensor expected = parseTensor(recorded[index].toString().toStdString());
            const DType dtype = isNarrow ? retypedFloat(expected.dtype(), DType::Float32) : expected.dtype();
            requireRecorded(findTensor(gradients, m_inputs[index].name)->converted(dtype), expected.converted(dtype),
                            fmt::format("the gradient of tensor {}", index));
        }
    }

private:
    void addOutput(const Symbol& actual, const Tensor& expected)
    {
        if (actual.dtype.value_or(expected.dtype()) != expected.dtype() ||
            actual.rank.value_or(expected.rank()) != expected.rank())
            fail("it is wrong about the dtype or the rank of result {}", m_expected.size());
        m_graph->root()->registerOutput(actual.value);
        m_expected.push_back(expected);
    }

    const AtenCase& m_use;
    Dialect m_dialect;
    std::shared_ptr<Graph> m_graph = std::make_shared<Graph>();
    NamedTensors m_inputs;
    Tensors m_expected;

public:
    aten::Builder builder{m_graph->root()};
    aten::Invocation invocation;
};

} // namespace

const std::vector<AtenCase>& recordedAtenCases()
{
    static const std::vector<AtenCase> cases = [] {
        std::vector<AtenCase> parsed;
        std::istringstream lines(readFile(BACKSTEP_TEST_DATA "/aten.jsonl"));
        for (std::string line; std::getline(lines, line);)
            parsed.push_back({QJsonDocument::fromJson(line.c_str()).object(), countOf(parsed) + 1});
        return parsed;
    }();
    return cases;
}

void checkAtenCase(const AtenCase& use, Dialect dialect, const std::shared_ptr<Device>& device)
{
    if (use.fields["needs_types"].toBool() && !hasTypes(dialect))
        return;
    AtenProgram program(use, dialect);
    program.expectOutcome();
    program.checkValues(device);
    program.checkGradients(device);
}

void checkWithRunTimeArguments(const AtenCase& use, const std::shared_ptr<Device>& device)
{
    if (use.fields["needs_types"].toBool() || use.fields["mixed"].toBool())
        return;
    for (int position = 0; position < use.fields["positional"].toInt(); ++position) {
        AtenProgram program(use, Dialect::TorchScript);
        Symbol& argument = program.invocation.positional[position];
        const bool isList = argument.hasItems() && !argument.items.empty() &&
                            (std::ranges::all_of(argument.items, &Symbol::isNumber) ||
                             std::ranges::all_of(argument.items, &Symbol::isTensor));
        if (!argument.isNumber() && !isList)
            continue;
        argument = program.builder.atRunTime(argument);
        argument.length.reset();
        try {
            program.expectOutcome();
        } catch (const aten::Unsupported& refusal) {
            if (QString(refusal.what()).contains("the run decides"))
                continue;
            throw;
        }
        program.checkValues(device);
    }
}

void checkWriteThroughView(const AtenCase& use, const std::shared_ptr<Device>& device)
{
    AtenProgram program(use, use.fields["needs_types"].toBool() ? Dialect::Export : Dialect::TorchScript);
    const aten::Outcome outcome = aten::call(program.builder, program.invocation);
    const bool isView = use.fields.contains("written");
    if (isView && (!outcome.isView || !aten::mayGiveView(program.invocation.name)))
        fail("it gives a view and does not say so");
    if (!isView)
        return;
    const Symbol written = program.symbolOf(use.fields["written"]);
    program.expect(aten::writeThrough(program.builder, program.invocation, written, Symbol::ofInt(-1)),
                   use.fields["base"]);
    program.checkValues(device);
}

} // namespace backstep::test
