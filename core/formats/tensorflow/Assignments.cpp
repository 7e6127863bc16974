#include "core/formats/tensorflow/Assignments.h"

#include "core/base/Error.h"
#include "core/formats/tensorflow/Checks.h"
#include "core/formats/tensorflow/ControlFlow.h"

#include <algorithm>
#include <set>
#include <utility>

namespace backstep::tensorflow {
namespace {

/// Marks the assignments of a model that assigns to a trainable variable.
constexpr std::string_view mayBeTrainable = "_may_be_trainable";

/// Whether it may write to a variable that it is given. Those that we lack count too, so that no write is lost.
bool mayAssign(std::string_view op)
{
    return op.starts_with("Assign") || op.starts_with("Apply") || op.starts_with("Rng") || op == "CountUpTo" ||
           (op.starts_with("Scatter") && op != "ScatterNd") || op == "StridedSliceAssign" ||
           op.starts_with("Stateful") || (op.starts_with("Resource") && !op.starts_with("ResourceGather"));
}

bool isResourceArgument(const NodeDef& node)
{
    const auto type = node.attributes.find("T");
    return node.op == "_Arg" && type != node.attributes.end() && type->second.types == Dims{resourceType};
}

/// Each node after those that it reads or waits for. TensorFlow orders the uses of a variable by such waits.
std::vector<int> orderOfRunning(const Body& flat)
{
    std::vector<int> order;
    std::vector<bool> isBegun(flat.nodes.size());
    std::vector<std::pair<int, bool>> stack;
    for (int id = countOf(flat.nodes) - 1; id >= 0; --id)
        stack.emplace_back(id, false);
    while (!stack.empty()) {
        const auto [id, isReady] = stack.back();
        stack.pop_back();
        if (isReady)
            order.push_back(id);
        if (isBegun[id])
            continue;
        isBegun[id] = true;
        stack.emplace_back(id, true);
        for (const int control : flat.nodes[id].controls)
            stack.emplace_back(control, false);
        for (const Ref input : flat.nodes[id].inputs)
            stack.emplace_back(input.node, false);
    }
    return order;
}

/// The variables of one body while its nodes are gone through. A variable is known by the id of its node or argument.
class VariableStates {
public:
    void declare(int variable)
    {
        m_handles[{variable}] = variable;
        m_values[variable] = {variable};
    }
    void addHandle(Ref handle, int variable) { m_handles[handle] = variable; }
    void assign(int variable, Ref value) { m_values[variable] = value; }

    /// -1 for what is no handle.
    int variableOf(Ref ref) const { return m_handles.contains(ref) ? m_handles.at(ref) : -1; }
    Ref valueOf(Ref ref) const { return m_handles.contains(ref) ? m_values.at(m_handles.at(ref)) : ref; }
    bool isAssigned(int variable) const { return valueOf({variable}) != Ref{variable}; }

private:
    std::map<Ref, int> m_handles;
    std::map<int, Ref> m_values;
};

class AssignmentFollower {
public:
    explicit AssignmentFollower(GraphDef& graph) : m_graph(graph) {}

    void run(const std::vector<bool>& isRun)
    {
        Signature& signature = m_graph.signature.value();
        VariableStates states;
        for (const auto& entry : signature.variables)
            states.declare(entry.first);
        for (const int id : orderOfRunning(m_graph.main)) {
            if (isRun[id])
                follow(m_graph.main.nodes[id], m_graph.main, states, 0);
        }
        bool assignsTrainable = false;
        for (const auto& [variable, stored] : signature.variables) {
            if (states.isAssigned(variable)) {
                signature.assignments.push_back({{variable}, states.valueOf({variable})});
                assignsTrainable = assignsTrainable || !stored.isFrozen;
            }
        }
        for (NodeDef* assignment : m_assignments)
            assignment->attributes[mayBeTrainable].integers = {assignsTrainable ? 1 : 0};
    }

private:
    /// What a function does with its arguments, which are known by their positions.
    struct Effects {
        std::set<int> assigned;
        /// The result that has the last value of each resource.
        std::map<int, int> lastValues;
    };

    /// A loop's body gives its resources back anyway. Any other function gets a further result for each.
    const Effects& effectsOf(std::string_view name, bool isOfLoop, int depth)
    {
        if (const auto known = m_effects.find(name); known != m_effects.end())
            return known->second;
        if (depth > nestingLimit)
            fail("loops, branches and calls are nested more than {} deep", nestingLimit);
        if (!m_graph.functions.contains(name))
            fail("the function '{}' is not there: the file may be cut short", name);
        Body& function = m_graph.functions.at(name);
        VariableStates states;
        for (const int argument : function.arguments) {
            if (isResourceArgument(function.nodes[argument]))
                states.declare(argument);
        }
        for (const int id : orderOfRunning(function))
            follow(function.nodes[id], function, states, depth);
        for (Ref& result : function.results)
            result = states.valueOf(result);

        Effects effects;
        for (int position = 0; position < countOf(function.arguments); ++position) {
            const int argument = function.arguments[position];
            if (states.variableOf({argument}) < 0)
                continue;
            if (states.isAssigned(argument))
                effects.assigned.insert(position);
            effects.lastValues[position] = isOfLoop ? position : countOf(function.results);
            if (!isOfLoop)
                function.results.push_back(states.valueOf({argument}));
        }
        return m_effects[name] = std::move(effects);
    }

    void follow(NodeDef& node, const Body& flat, VariableStates& states, int depth)
    {
        std::vector<int> variables;
        for (Ref& input : node.inputs) {
            variables.push_back(states.variableOf(input));
            input = states.valueOf(input);
        }
        if (variables.empty())
            return;
        if (controlLoweringOf(node.op) || m_graph.functions.contains(node.op)) {
            followFunctions(node, variables, states, depth + 1);
        } else if (mayAssign(node.op)) {
            followAssignment(node, variables, states);
        } else if (node.op == "Identity" && variables.front() >= 0 &&
                   !flat.nodes[variables.front()].op.starts_with("Variable")) {
            // That of one of TensorFlow 1's older variables is a read, and no second handle.
            states.addHandle({node.id}, variables.front());
        }
    }

    [[noreturn]] static void refuseAssignment(const NodeDef& node)
    {
        fail("node '{}' ({}) assigns to a variable that cannot be told beforehand, or within control flow of "
             "TensorFlow 1, which is not supported",
             node.name, node.op);
    }

    void followAssignment(NodeDef& node, const std::vector<int>& variables, VariableStates& states)
    {
        if (variables.front() < 0)
            refuseAssignment(node);
        if (Table::find(node.op)) {
            states.assign(variables.front(), {node.id});
            m_assignments.push_back(&node);
            return;
        }
        for (const int variable : variables) {
            if (variable >= 0)
                states.assign(variable, {node.id, node.readCount++});
        }
    }

    void followFunctions(NodeDef& node, const std::vector<int>& variables, VariableStates& states, int depth)
    {
        const bool isLoop = node.op.ends_with("While");
        const int firstArgument = controlLoweringOf(node.op) && !isLoop && !node.op.ends_with("Call") ? 1 : 0;
        const Effects effects = effectsOfFunctions(node, isLoop, depth);
        for (const auto& [argument, result] : effects.lastValues) {
            const int position = firstArgument + argument;
            const int variable = position < countOf(variables) ? variables[position] : -1;
            if (isLoop && variable >= 0)
                states.addHandle({node.id, result}, variable);
            if (!effects.assigned.contains(argument))
                continue;
            if (variable < 0 || std::ranges::count(variables, variable) > 1)
                refuseAssignment(node);
            states.assign(variable, {node.id, result});
            node.readCount = std::max(node.readCount, result + 1);
        }
    }

    /// Of all its branches together.
    Effects effectsOfFunctions(const NodeDef& node, bool isLoop, int depth)
    {
        if (!controlLoweringOf(node.op))
            return effectsOf(node.op, false, depth);
        Effects all;
        for (const auto& [role, attribute] : node.attributes) {
            if (role != "f" && role != "cond" && role != "body" && role.find("branch") == std::string_view::npos)
                continue;
            for (const std::string_view name : attribute.texts) {
                const Effects& effects = effectsOf(name, isLoop, depth);
                if (role == "cond" && !effects.assigned.empty())
                    fail("the condition of the loop '{}' assigns to a variable, which is not supported", node.name);
                all.assigned.insert(effects.assigned.begin(), effects.assigned.end());
                all.lastValues.insert(effects.lastValues.begin(), effects.lastValues.end());
            }
        }
        return all;
    }

    GraphDef& m_graph;
    std::map<std::string_view, Effects> m_effects;
    std::vector<NodeDef*> m_assignments;
};

/// In TensorFlow no gradient reaches what is assigned. That of a later read goes to the variable itself.
Value* assignValue(const Source& tf, Value* next)
{
    if (!tf.flag(mayBeTrainable))
        return tf("detach", {next});
    const Node* node = tf.builder.principal(op::CustomGradient, {tf.input(0), next});
    Block* forward = node->blocks()[0];
    Block* backward = node->blocks()[1];
    tf.builder.named(forward->inputs()[0], "before");
    forward->replaceOutput(0, tf.builder.named(forward->inputs()[1], "assigned"));
    backward->replaceOutput(0, tf.builder.named(backward->inputs()[0], "upstream"));
    backward->replaceOutput(1, tf.none());
    return node->output();
}

Value* assignAtPlaces(const Source& tf)
{
    const bool isByRow = tf.op().find("Nd") == std::string_view::npos;
    Value* places = isByRow ? tf.unsqueeze(tf.input(1), -1) : tf.input(1);
    Value* values = tf.op().ends_with("Sub") ? tf("neg", {tf.input(2)}) : tf.input(2);
    if (isByRow) // One number may stand for all.
        values = tf("expand", {values, tf.join({tf.shapeOf(tf.input(1)), tf.shapeOf(tf.input(0), 1)})});
    Attributes attributes;
    if (!tf.op().ends_with("Update"))
        attributes["reduction"] = std::string("add");
    return assignValue(tf, checked(tf("scatter_nd", {tf.input(0), places, values}, attributes)));
}

} // namespace

void followAssignments(GraphDef& graph, const std::vector<bool>& isRun)
{
    AssignmentFollower(graph).run(isRun);
}

void addAssignments(Table& table)
{
    table.add({"Assign", "AssignVariableOp"}, [](const Source& tf) { return assignValue(tf, tf.input(1)); });
    table.add({"AssignAdd", "AssignAddVariableOp"},
              [](const Source& tf) { return assignValue(tf, tf("add", {tf.input(0), tf.input(1)})); });
    table.add({"AssignSub", "AssignSubVariableOp"},
              [](const Source& tf) { return assignValue(tf, tf("sub", {tf.input(0), tf.input(1)})); });
    table.add({"ResourceScatterAdd", "ResourceScatterNdAdd", "ResourceScatterNdSub", "ResourceScatterNdUpdate",
               "ResourceScatterSub", "ResourceScatterUpdate"},
              assignAtPlaces);
    table.add({"ResourceStridedSliceAssign"},
              [](const Source& tf) { return assignValue(tf, (*Table::find("TensorStridedSliceUpdate"))(tf).front()); });
}

} // namespace backstep::tensorflow
