#include "ui/canvas/diagram/DiagramBuilder.h"

#include "core/ir/Frames.h"
#include "ui/canvas/diagram/Captions.h"
#include "ui/canvas/diagram/Connectors.h"
#include "ui/theme/Format.h"

#include <algorithm>
#include <array>
#include <deque>
#include <unordered_map>

namespace backstep::canvas {
namespace {

/// A section that is being filled.
struct Scope {
    Scope* parent = nullptr;
    int box = 0;
    int section = 0;
    /// Where a value's wires start. The result of an `if` starts in both branches.
    std::unordered_map<ValueId, std::vector<End>> starts;
    // Values that get a port only once something reads them.
    std::unordered_map<ValueId, int> inCollapsed;
    std::unordered_map<ValueId, Scope*> inGroup;
};

bool operandOrderMatters(const Node& node)
{
    static const std::set<std::string_view> symmetric{"add", "mul", "and", "or", "xor", "equal", "min", "max"};
    return !symmetric.contains(node.op());
}

/// The values under which a block's outputs are known outside it. A gradient is known by the input that it is for.
const std::vector<Value*>& resultsOf(const Block& block)
{
    if (roleOf(block) == BlockRole::Backward)
        return bodyOf(*block.owner()).inputs();
    return block.owner() ? block.owner()->outputs() : block.outputs();
}

bool lacksWire(const Node& node)
{
    return std::ranges::any_of(node.inputs(), &Value::isMissing) ||
           std::ranges::any_of(node.blocks(), [](const Block* block) { return lacksWire(*block->returnNode()); });
}

const Node* frameAround(const Value& value)
{
    return value.node()->block()->owner();
}

Use useOf(const Node& node, int position)
{
    return {node.graph()->node(node.id()), position};
}

class DiagramBuilder {
public:
    DiagramBuilder(const Subject& subject, const Viewpoint& viewpoint)
        : m_subject(subject),
          m_viewpoint(viewpoint),
          m_folding(subject.folding),
          m_names(subject.names),
          m_expressions(subject.expressions())
    {
    }

    Diagram run()
    {
        m_diagram.boxOfNode.assign(m_subject.graph->nodeIdLimit(), -1);
        m_diagram.boxes.emplace_back();
        Scope& scope = addScope(nullptr, 0, {}, m_viewpoint.entered ? nullptr : m_subject.graph->root());
        if (const Node* frame = m_viewpoint.entered) {
            addFrame(*frame, scope);
            for (const Value* output : frame->outputs()) {
                if (scope.starts.contains(output->id()) && !output->uses().empty())
                    addExit(Box::Kind::Terminal, *output, {Key::Kind::Exit, frame->id(), output->position()}, scope);
            }
        } else {
            addRoot(*m_subject.graph->root(), scope);
        }
        if (isEditable())
            addConnectors(m_diagram);
        markProblems();
        return std::move(m_diagram);
    }

private:
    Box& box(int index) { return m_diagram.boxes[index]; }

    bool isEditable() const { return m_subject.unfolded.isEditable; }

    Scope& addScope(Scope* parent, int owner, const QString& label, const Block* block)
    {
        const Node* frame = block ? block->owner() : nullptr;
        const bool isBlank = isEditable() && block && m_subject.grouping.unitsOf(*block).empty() &&
                             (!frame || m_subject.unfolded.nodes.contains(frame->id()));
        box(owner).sections.push_back({label, frame && frame->blocks()[0] != block ? 1 : 0, block, isBlank});
        return m_scopes.emplace_back(Scope{parent, owner, static_cast<int>(box(owner).sections.size()) - 1});
    }

    int addBox(Box added, const Scope& scope)
    {
        const int index = static_cast<int>(m_diagram.boxes.size());
        added.parent = scope.box;
        if (!added.results.empty())
            added.type = m_subject.typeText(*added.results[0]);
        if (added.identity == Key{})
            added.identity = added.key;
        if (added.node)
            m_diagram.boxOfNode[added.node->id()] = index;
        m_diagram.boxes.push_back(std::move(added));
        box(scope.box).sections[scope.section].boxes.push_back(index);
        return index;
    }

    int addEntry(Box::Kind kind, const Value& value, Scope& scope)
    {
        const Key key = kind == Box::Kind::Passage ? Key{} : Key{Key::Kind::Entry, value.id()};
        const int index = addBox(
            {.kind = kind, .key = key, .pin = Pin::Left, .results = {&value}, .title = m_names.value(value)}, scope);
        if (kind == Box::Kind::Passage)
            box(index).identity = {Key::Kind::Passage, value.id()};
        else
            box(index).rank = value.position();
        scope.starts[value.id()] = {{index, 0}};
        return index;
    }

    int addExit(Box::Kind kind, const Value& value, const Key& key, Scope& scope)
    {
        const int index = addBox(
            {.kind = kind, .key = key, .pin = Pin::Right, .results = {&value}, .title = m_names.value(value)}, scope);
        const Block* block = box(scope.box).sections[scope.section].contents;
        const bool isNamed = kind != Box::Kind::Passage;
        const Value& known =
            isNamed && block && key.detail < std::ssize(resultsOf(*block)) ? *resultsOf(*block)[key.detail] : value;
        box(index).identity = {isNamed ? Key::Kind::Exit : Key::Kind::Passage, known.id(), 1};
        box(index).rank = isNamed ? key.detail : -1;
        connect(value, {index, 0}, scope, isNamed && block ? Use{block->returnNode(), key.detail} : Use{});
        if (value.isMissing())
            box(index).problem = "not wired";
        else if (m_folding.sources(value).empty() && (kind != Box::Kind::Terminal || !value.isParameter()))
            box(index).detail = "= " + m_expressions.text(value);
        return index;
    }

    const std::vector<End>& startsOf(const Value& value, Scope& scope)
    {
        if (scope.starts.contains(value.id()))
            return scope.starts[value.id()];
        if (const auto collapsed = scope.inCollapsed.find(value.id()); collapsed != scope.inCollapsed.end()) {
            Box& holder = box(collapsed->second);
            if (holder.results.empty())
                holder.type = m_subject.typeText(value);
            scope.starts[value.id()] = {{collapsed->second, static_cast<int>(holder.results.size())}};
            holder.results.push_back(&value);
        } else if (const auto group = scope.inGroup.find(value.id()); group != scope.inGroup.end()) {
            const int passage = addExit(Box::Kind::Passage, value, {}, *group->second);
            scope.starts[value.id()] = {{passage, 0}};
        } else if (const Block* block = box(scope.box).sections[scope.section].contents;
                   block && roleOf(*block) == BlockRole::Backward && frameAround(value) == block->owner()) {
            addResidual(value, scope);
        } else if (scope.parent) {
            connect(value, {addEntry(Box::Kind::Passage, value, scope), 0}, *scope.parent);
        } else {
            addEntry(Box::Kind::Terminal, value, scope);
        }
        return scope.starts[value.id()];
    }

    void connect(const Value& value, End to, Scope& scope, const Use& use = {})
    {
        for (const Value* source : m_folding.sources(value)) {
            for (const End from : startsOf(*source, scope)) {
                if (!m_wired.insert({from.box, from.port, to.box, to.port}).second)
                    continue;
                box(scope.box).sections[scope.section].wires.push_back(static_cast<int>(m_diagram.wires.size()));
                m_diagram.wires.push_back(
                    {source, from, to, scope.box, m_names.givenName(*source), m_subject.typeText(*source), use});
            }
        }
    }

    void addRoot(const Block& root, Scope& scope)
    {
        for (const Value* input : root.inputs()) {
            if (m_folding.role(*input) == Role::Shown)
                addEntry(Box::Kind::Terminal, *input, scope);
        }
        addUnits(m_subject.grouping.unitsOf(root), scope);
        for (int position = 0; position < std::ssize(root.outputs()); ++position) {
            const int exit = addExit(Box::Kind::Terminal, *root.outputs()[position], exitKey(root, position), scope);
            if (root.outputs()[position]->isMissing())
                box(exit).title = "output";
        }
    }

    static Key exitKey(const Block& block, int position)
    {
        return {Key::Kind::Exit, block.returnNode()->id(), position};
    }

    void addUnits(const std::vector<Unit>& units, Scope& scope)
    {
        for (const Unit& unit : units) {
            if (!unit.isGroup() && unit.node->blocks().empty())
                addOperator(*unit.node, scope);
            else if (!m_viewpoint.open.contains(unit.key))
                addCollapsed(unit, scope);
            else if (unit.isGroup())
                addGroup(unit, scope);
            else
                addFrame(*unit.node, scope);
        }
    }

    void addOperator(const Node& node, Scope& scope)
    {
        const int index = addBox({.kind = Box::Kind::Operator,
                                  .key = Key::ofNode(node.id()),
                                  .node = &node,
                                  .results = {node.outputs().begin(), node.outputs().end()}},
                                 scope);
        writeCaptions(box(index), m_subject);
        std::vector<Connector> operands = operandsOf(useOf(node, 0).user, m_folding);
        // Unless the diagram is editable, the operands of a commutative operator share one socket.
        const bool keepsApart = isEditable() || operandOrderMatters(node);
        QStringList unwired;
        for (const Connector& operand : operands) {
            const int slot = keepsApart ? operand.slot : 0;
            if (operand.kind == Connector::Kind::Wired)
                connect(*node.input(operand.use.position), {index, slot}, scope, operand.use);
            else if (operand.kind == Connector::Kind::Unwired)
                unwired += operandName(node, operand.use.position);
            box(index).inputCount = std::max(box(index).inputCount, slot + 1);
        }
        if (!unwired.isEmpty())
            box(index).problem = unwired.size() == 1 ? "needs " + unwired[0] : "not wired";
        if (isEditable())
            box(index).connectors = std::move(operands);
        for (const Value* output : node.outputs())
            scope.starts[output->id()] = {{index, output->position()}};
    }

    void addCollapsed(const Unit& unit, Scope& scope)
    {
        const int index = addBox({.kind = Box::Kind::Collapsed,
                                  .key = unit.key,
                                  .node = unit.isGroup() ? nullptr : unit.node,
                                  .title = unit.isGroup() ? unit.label : m_names.node(*unit.node)},
                                 scope);
        int shown = 0;
        for (const Node* node : unit.nodes()) {
            shown += absorb(*node, index, scope);
            for (const Value* output : node->outputs())
                scope.inCollapsed[output->id()] = index;
        }
        box(index).detail = formatCount(unit.isGroup() ? shown : shown - 1, "node");
    }

    /// Gives a collapsed box the node's wires from outside, and says how many shown nodes it gained.
    int absorb(const Node& node, int holder, Scope& scope)
    {
        m_diagram.boxOfNode[node.id()] = holder;
        if (m_folding.isHidden(node))
            return 0;
        int shown = 1;
        for (const Block* block : node.blocks()) {
            m_diagram.boxOfNode[block->paramNode()->id()] = holder;
            for (const Node* inner : block->nodes())
                shown += absorb(*inner, holder, scope);
            shown += absorb(*block->returnNode(), holder, scope) - 1;
        }
        for (const Value* input : node.inputs()) {
            for (const Value* source : m_folding.sources(*input)) {
                if (m_diagram.boxOfNode[source->node()->id()] != holder)
                    connect(*source, {holder, 0}, scope);
            }
        }
        return shown;
    }

    void addGroup(const Unit& unit, Scope& scope)
    {
        Scope& inside = addScope(
            &scope, addBox({.kind = Box::Kind::Frame, .key = unit.key, .title = unit.label}, scope), {}, nullptr);
        addUnits(unit.members, inside);
        for (const Node* node : unit.nodes()) {
            for (const Value* output : node->outputs())
                scope.inGroup[output->id()] = &inside;
        }
    }

    void addFrame(const Node& node, Scope& scope)
    {
        const int frame = addBox(
            {.kind = Box::Kind::Frame, .key = Key::ofNode(node.id()), .node = &node, .title = m_names.node(node)},
            scope);
        if (node.op() == op::If) {
            addBranches(node, frame, scope);
            return;
        }
        if (node.op() == op::CustomGradient) {
            addBody(node, addScope(&scope, frame, "forward", node.blocks()[0]));
            addBackward(node, addScope(&scope, frame, "backward", node.blocks()[1]));
            return;
        }
        const bool drawsPredicate = node.op() == op::While && (m_folding.isPredicateOpen(node) ||
                                                               !m_subject.grouping.unitsOf(*node.blocks()[0]).empty());
        if (drawsPredicate)
            addPredicate(*node.blocks()[0], addScope(&scope, frame, "predicate", node.blocks()[0]));
        else if (node.op() == op::While)
            addCondition(node, *node.blocks()[0]->outputs()[0], frame, scope);
        addBody(node, addScope(&scope, frame, drawsPredicate ? "body" : "", node.blocks().back()));
    }

    /// Wires what a test reads from outside to the frame's header.
    void addCondition(const Node& node, const Value& test, int frame, Scope& scope)
    {
        box(frame).condition = m_expressions.condition(node);
        if (test.isMissing())
            box(frame).problem = "the condition is not wired";
        for (const Value* source : m_folding.sources(test)) {
            if (frameAround(*source) != &node)
                connect(*source, {frame, 0}, scope, node.op() == op::If ? useOf(node, 0) : Use{});
        }
    }

    void addPredicate(const Block& predicate, Scope& scope)
    {
        for (const Value* input : predicate.inputs()) {
            const bool isOffered = !input->uses().empty() || m_folding.isPredicateOpen(*predicate.owner());
            if (isOffered && m_folding.role(*input) == Role::Shown)
                addEntry(Box::Kind::Carried, *input, scope);
        }
        addUnits(m_subject.grouping.unitsOf(predicate), scope);
        const int exit = addExit(Box::Kind::Carried, *predicate.outputs()[0], exitKey(predicate, 0), scope);
        box(exit).title = "go on";
    }

    void addBody(const Node& node, Scope& scope)
    {
        const Block& body = bodyOf(node);
        const bool isLoop = node.op() == op::While;
        for (const Value* input : body.inputs()) {
            const Value& start = *node.input(input->position());
            if (m_folding.role(*input) != Role::Shown)
                continue;
            if (isLoop && m_folding.isVerdict(node, input->position()) && input->uses().empty()) {
                addFirstVerdict(node, start, scope);
                continue;
            }
            const int entry = addEntry(Box::Kind::Carried, *input, scope);
            connect(start, {entry, 0}, *scope.parent, useOf(node, input->position()));
            if (start.isMissing())
                box(entry).problem = "not wired";
            else if (const QString text = m_expressions.text(start); m_folding.sources(start).empty() && text != "[]")
                box(entry).detail = (isLoop ? "from " : "= ") + text;
        }
        addUnits(m_subject.grouping.unitsOf(body), scope);
        for (const Value* output : node.outputs()) {
            const int position = output->position();
            if (m_folding.role(*output) != Role::Shown)
                continue;
            const int exit = addExit(Box::Kind::Carried, *body.outputs()[position], exitKey(body, position), scope);
            box(exit).title = m_names.value(isLoop ? *body.inputs()[position] : *output);
            scope.parent->starts[output->id()] = {{exit, 0}};
        }
    }

    /// Its ports have no wires outside the frame, since gradients travel on the wires of their values.
    void addBackward(const Node& node, Scope& scope)
    {
        const Block& block = *node.blocks()[1];
        for (const Value* gradient : block.inputs()) {
            const int entry = addEntry(Box::Kind::Carried, *gradient, scope);
            box(entry).detail = "= ∇ " + m_names.value(*node.output(gradient->position()));
        }
        addUnits(m_subject.grouping.unitsOf(block), scope);
        for (const Value* input : resultsOf(block)) {
            const int position = input->position();
            const int exit = addExit(Box::Kind::Carried, *block.outputs()[position], exitKey(block, position), scope);
            box(exit).title = "∇ " + m_names.value(*input);
        }
    }

    /// A value of the forward block enters the backward block by a pill of its own, which is no port of the frame.
    void addResidual(const Value& value, Scope& scope)
    {
        const int pill = addBox({.kind = Box::Kind::Carried,
                                 .key = {Key::Kind::Entry, value.id(), 1},
                                 .pin = Pin::Left,
                                 .results = {&value},
                                 .title = m_names.value(value),
                                 .detail = "from forward"},
                                scope);
        scope.starts[value.id()] = {{pill, 0}};
    }

    /// Wires up the loop's test before its first trip, but for the starting values, which have wires already.
    void addFirstVerdict(const Node& loop, const Value& verdict, const Scope& body)
    {
        for (const Value* source : m_folding.sources(verdict)) {
            const auto isSource = [&](const Value* input) { return &m_folding.original(*input) == source; };
            if (source == &m_folding.original(verdict) || std::ranges::none_of(loop.inputs(), isSource))
                connect(*source, {body.box, 0}, *body.parent);
        }
    }

    void addBranches(const Node& node, int frame, Scope& scope)
    {
        addCondition(node, *node.input(0), frame, scope);
        for (const int branch : {0, 1}) {
            const Block& block = *node.blocks()[branch];
            Scope& inside = addScope(&scope, frame, branch == 0 ? "then" : "else", &block);
            addUnits(m_subject.grouping.unitsOf(block), inside);
            for (const Value* output : node.outputs()) {
                const int position = output->position();
                const int exit =
                    addExit(Box::Kind::Carried, *block.outputs()[position], exitKey(block, position), inside);
                box(exit).title = m_names.givenName(*output).isEmpty() ? "result" : m_names.value(*output);
                scope.starts[output->id()].push_back({exit, 0});
            }
        }
    }

    void markProblems()
    {
        if (!m_subject.inference)
            return;
        for (const Problem& problem : m_subject.inference->problems) {
            const Node* node = m_subject.graph->node(problem.node);
            // A missing wire needs no message, since its port is already marked.
            const int index = node && node->block() ? m_diagram.standIn(*node) : -1;
            if (index >= 0 && (!isEditable() || box(index).kind == Box::Kind::Collapsed || !lacksWire(*node)))
                box(index).problem = literalText(problem.message);
        }
    }

    const Subject& m_subject;
    const Viewpoint& m_viewpoint;
    const Folding& m_folding;
    const DisplayNames& m_names;
    Expressions m_expressions;
    Diagram m_diagram;
    std::deque<Scope> m_scopes;
    std::set<std::array<int, 4>> m_wired;
};

} // namespace

Diagram buildDiagram(const Subject& subject, const Viewpoint& viewpoint)
{
    return DiagramBuilder(subject, viewpoint).run();
}

} // namespace backstep::canvas
