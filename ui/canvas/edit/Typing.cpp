#include "ui/canvas/edit/Typing.h"

#include "core/ir/Text.h"
#include "core/ops/Operator.h"
#include "core/project/editing/Wiring.h"
#include "ui/canvas/edit/Signature.h"

#include <QRegularExpression>

#include <algorithm>

namespace backstep::canvas {
namespace {

/// Something that can be asked for by name.
struct Keyword {
    QString name;
    QString help;
    /// Null for what is no operator.
    const Operator* definition = nullptr;
};

const std::vector<Keyword>& keywords()
{
    static const auto all = [] {
        std::vector<Keyword> words{{"output", "Returns the value from the model."},
                                   {"input", "An input of the model. Add a name and a type: input x f32[3]"},
                                   {"parameter", "A weight to train. Add a name and a value: parameter w 0.5"},
                                   {"constant", "A fixed value. Or just type it: 0.5, [1, 2], true"},
                                   {"while", "A loop. With a number, it runs that many trips: while 10"},
                                   {"if", "Runs one of two blocks."},
                                   {"call", "A named block: call encoder"}};
        for (const Operator& definition : allOperators()) {
            if (std::ranges::count(words, literalText(definition.name), &Keyword::name) == 0)
                words.push_back({literalText(definition.name), literalText(definition.help), &definition});
        }
        return words;
    }();
    return all;
}

/// Ranks a keyword against the typed text, where lower is better. It is empty if they do not match.
std::optional<int> matchOf(const QString& typed, const QString& name, const QString& help)
{
    static const std::map<QString, QString> synonyms{
        {"+", "add"},     {"-", "sub"},     {"*", "mul"},    {"/", "div"},      {"^", "pow"},
        {"**", "pow"},    {"@", "matmul"},  {"%", "mod"},    {"<", "less"},     {"<=", "less_or_equal"},
        {">", "greater"}, {"=", "equal"},   {"==", "equal"}, {"loop", "while"}, {">=", "greater_or_equal"},
        {"for", "while"}, {"block", "call"}};
    // "ReduceSum" is reduce_sum.
    const QString word = typed.toLower().remove(u'_');
    const QString plain = name.toLower().remove(u'_');
    if (plain == word || (synonyms.contains(word) && synonyms.at(word) == name))
        return 0;
    if (plain.startsWith(word))
        return 1;
    if (plain.contains(word))
        return 2;
    return word.size() > 2 && help.contains(typed, Qt::CaseInsensitive) ? std::optional(3) : std::nullopt;
}

Suggestion mistakeIn(const QString& title, const Error& error)
{
    const auto* located = dynamic_cast<const TextError*>(&error);
    return {title, literalText(located ? located->reason : error.what())};
}

class Suggester {
public:
    Suggester(const QString& text, const Destination& destination, const Subject& subject)
        : m_text(text.trimmed()), m_to(destination), m_subject(subject), m_graph(*subject.graph)
    {
        static const QRegularExpression word(R"(^(\w+|-|[^-\w\s.\[]*))");
        const qsizetype length = word.match(m_text).capturedLength();
        m_word = m_text.left(length);
        m_rest = m_text.mid(length).trimmed();
    }

    std::vector<Suggestion> run()
    {
        static const QRegularExpression literal(
            R"(^([-+]?([\d.]|inf$)|\[|(true|false|nan)$|(f32|f64|i32|i64|bool)\b))");
        if (m_text.contains(literal)) {
            addLiterals();
            return m_suggestions;
        }
        std::vector<std::tuple<int, qsizetype, const Keyword*>> matches;
        for (const Keyword& keyword : keywords()) {
            // With nothing typed they keep the registry's order, by family.
            if (const auto match = matchOf(m_word, keyword.name, keyword.help); match && suits(keyword))
                matches.emplace_back(*match, m_word.isEmpty() ? 0 : keyword.name.size(), &keyword);
        }
        std::ranges::sort(matches);
        for (const auto& [match, length, keyword] : matches)
            add(*keyword);
        addValues(!matches.empty() && std::get<0>(matches[0]) == 0);
        if (m_suggestions.empty())
            m_suggestions.push_back({m_text, "No operator has that name."});
        return m_suggestions;
    }

private:
    bool isOnlyOperand() const { return m_to.target && !m_to.isOnWire; }

    bool suits(const Keyword& keyword) const
    {
        if (keyword.name == "output")
            return !m_to.target;
        const bool readsNothing = keyword.definition
                                      ? keyword.definition->inputs.empty()
                                      : QStringList{"input", "parameter", "constant"}.contains(keyword.name);
        return !readsNothing || !m_to.source;
    }

    std::optional<DType> dtypeOf(const Value& value) const
    {
        const Inference* inference = m_subject.inference.get();
        if (inference && value.id() < std::ssize(inference->types) && inference->types[value.id()].dtype)
            return inference->types[value.id()].dtype;
        return value.literal() ? value.literal()->dtype() : value.type().dtype;
    }

    /// What a whole number is most likely meant to be, as this operand of this operator.
    DType likelyType(std::string_view op, int position) const
    {
        const Operator* known = findOperator(op);
        const OperatorKind kind = known ? known->kind : OperatorKind::Other;
        const bool isIndex = kind == OperatorKind::Selection || kind == OperatorKind::View ||
                             kind == OperatorKind::Reduction || op == op::ListAt;
        if ((isIndex && position > 0) || kind == OperatorKind::Generator)
            return DType::Int64;
        std::vector<const Value*> others;
        if (m_to.source)
            others.push_back(m_graph.value(*m_to.source));
        if (const Node* reader = m_to.target ? m_graph.node(m_to.target->node) : nullptr; reader && m_to.isOnWire)
            others.push_back(reader->input(m_to.target->position));
        else if (reader && (kind == OperatorKind::Arithmetic || kind == OperatorKind::Test))
            others.assign(reader->inputs().begin(), reader->inputs().end());
        for (const Value* other : others) {
            if (const std::optional<DType> dtype = dtypeOf(*other); dtype && *dtype != DType::Bool)
                return *dtype;
        }
        return usualFloatType(m_graph);
    }

    /// Parses a literal. A whole number gives both an integer and a float tensor, the likelier first.
    std::vector<Tensor> readings(const QString& text, DType likely) const
    {
        const Tensor plain = parseTensor(text.toStdString());
        if (plain.dtype() == DType::Bool || text.contains(u'{'))
            return {plain};
        const Tensor real = parseTensor(text.toStdString(), isFloat(likely) ? likely : usualFloatType(m_graph));
        if (isFloat(plain.dtype()))
            return {real};
        return isFloat(likely) ? std::vector{real, plain} : std::vector{parseTensor(text.toStdString(), likely), real};
    }

    void addLiterals()
    {
        const Node* reader = isOnlyOperand() ? m_graph.node(m_to.target->node) : nullptr;
        try {
            for (const Tensor& tensor :
                 readings(m_text, reader ? likelyType(reader->op(), m_to.target->position) : likelyType({}, 0))) {
                m_suggestions.push_back(
                    {m_text, "A constant of type " + literalText(formatType(tensor.dtype(), tensor.sizes())),
                     reader ? edits::setOperand(*m_to.target, tensor)
                            : placed(edits::addConstant(m_to.block, tensor), true)});
            }
        } catch (const Error& error) {
            m_suggestions.push_back(mistakeIn(m_text, error));
        }
    }

    /// Suggests values by name, so that an operand can be wired to one that is far away or has no box, such as a
    /// parameter.
    void addValues(bool followsKeyword)
    {
        constexpr int mostValues = 6;
        if (!isOnlyOperand() || m_text.isEmpty())
            return;
        const auto whyNot = checkWiresTo(m_graph, *m_to.target);
        int count = 0;
        for (ValueId id = 0; id < m_graph.valueIdLimit() && count < mostValues; ++id) {
            const Value* value = m_graph.value(id);
            const QString name = value ? m_subject.names.givenName(*value) : QString();
            if (!name.startsWith(m_text) || !whyNot(id).empty())
                continue;
            const bool leads = name == m_text && !followsKeyword;
            m_suggestions.insert(leads ? m_suggestions.begin() : m_suggestions.end(),
                                 {name, ("Wire it to this value  " + m_subject.typeText(*value)).trimmed(),
                                  edits::connect(id, *m_to.target)});
            ++count;
        }
    }

    void add(const Keyword& keyword)
    {
        const QString title = (keyword.name + u' ' + m_rest).trimmed();
        try {
            m_suggestions.push_back({title, keyword.help, editFor(keyword)});
        } catch (const Error& error) {
            m_suggestions.push_back(mistakeIn(title, error));
        }
    }

    Edit editFor(const Keyword& keyword) const
    {
        if (keyword.name == "input" || keyword.name == "parameter")
            return feeding(placed(declaration(keyword.name == "parameter"), m_to.block == rootBlock));
        if (keyword.name == "output")
            return m_to.source ? edits::markOutput(*m_to.source) : edits::addPort(m_to.block, edits::Side::Outputs);
        if (keyword.name == "constant") {
            const Tensor value = readings(m_rest.isEmpty() ? "0" : m_rest, likelyType({}, 0))[0];
            return feeding(placed(edits::addConstant(m_to.block, value), true));
        }
        Edit edit = placed(keyword.definition ? operation(*keyword.definition) : frame(keyword.name), true);
        // A counted loop's first carried value is its counter.
        const int position = keyword.name == "while" && !m_rest.isEmpty() ? 1 : 0;
        if (m_to.source) {
            edit = edits::followedBy(std::move(edit), [source = *m_to.source, position](const Created& created) {
                return edits::connect(source, {created.nodes.at(0), position});
            });
        }
        const bool takesWire =
            keyword.definition ? !keyword.definition->inputs.empty() : keyword.name != "if" && position == 0;
        if (!m_to.isOnWire || !takesWire)
            return feeding(std::move(edit));
        return edits::followedBy(std::move(edit), [wire = *m_to.target](const Created& created) {
            return edits::dropOnWire(created.nodes.at(0), wire);
        });
    }

    /// From "x", "x f32[3]", "x: f32[3]" or "w = 0.5".
    Edit declaration(bool isParameter) const
    {
        static const QRegularExpression parts(R"(^((?!(f32|f64|i32|i64|bool)\b)[^\s\d\[:=-][^\s:=]*)?[\s:=]*(.*)$)");
        const QRegularExpressionMatch match = parts.match(m_rest);
        const std::string name = match.hasCaptured(1) ? match.captured(1).toStdString() : (isParameter ? "w" : "x");
        QString term = match.captured(3);
        const DType usual = usualFloatType(m_graph);
        if (!isParameter) {
            if (term.startsWith(u'['))
                term.prepend(literalText(traitsOf(usual).shortName));
            if (!term.isEmpty() && !term.contains(u'[') && !term.contains(u'<'))
                term += "[]";
            return edits::addInput(name, term.isEmpty() ? Type::tensor(usual, {}) : parseType(term.toStdString()));
        }
        if (term.startsWith(u'f') && !term.contains(u'{'))
            term += "{1}";
        return edits::addParameter(name, readings(term.isEmpty() ? "1" : term, usual)[0]);
    }

    Edit frame(const QString& keyword) const
    {
        if (keyword == "if")
            return edits::addIf(m_to.block);
        if (keyword == "call")
            return edits::addCall(m_to.block, m_rest.toStdString());
        bool isCounted = false;
        const std::int64_t trips = m_rest.toLongLong(&isCounted);
        if (!m_rest.isEmpty() && (!isCounted || trips < 0))
            fail("A number of trips is a whole number.");
        return edits::addWhile(m_to.block, isCounted ? std::optional(trips) : std::nullopt);
    }

    Edit operation(const Operator& definition) const
    {
        Edit edit = edits::addNode(m_to.block, definition.name);
        if (m_rest.isEmpty())
            return edit;
        if (definition.inputs.empty())
            fail("{} takes no operand.", definition.name);
        const int position =
            definition.inputs.size() > 1 || definition.inputs[0].arity == Port::Arity::Variadic ? 1 : 0;
        const Tensor operand = readings(m_rest, likelyType(definition.name, position))[0];
        return edits::followedBy(std::move(edit), [position, operand](const Created& created) {
            return edits::setOperand({created.nodes.at(0), position}, operand);
        });
    }

    Edit placed(Edit edit, bool livesThere) const
    {
        return livesThere && m_to.keepsPosition ? edits::placedAt(std::move(edit), m_to.position) : edit;
    }

    Edit feeding(Edit edit) const
    {
        if (!isOnlyOperand())
            return edit;
        return edits::followedBy(std::move(edit), [port = *m_to.target](const Created& created) {
            return edits::connect(created.values.at(0), port);
        });
    }

    QString m_text;
    const Destination& m_to;
    const Subject& m_subject;
    const Graph& m_graph;
    /// The text, parted after its first word or symbol.
    QString m_word;
    QString m_rest;
    std::vector<Suggestion> m_suggestions;
};

} // namespace

std::vector<Suggestion> suggest(const QString& text, const Destination& destination, const Subject& subject)
{
    return Suggester(text, destination, subject).run();
}

} // namespace backstep::canvas
