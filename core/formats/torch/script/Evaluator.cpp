#include "core/formats/torch/script/Evaluator.h"

#include "core/base/Limits.h"
#include "core/formats/torch/script/AtenCalls.h"
#include "core/formats/torch/script/Autocast.h"
#include "core/formats/torch/script/Branches.h"
#include "core/formats/torch/script/Dicts.h"
#include "core/formats/torch/script/Loops.h"
#include "core/formats/torch/script/Operators.h"

namespace backstep::script {
namespace {

/// An error that already says on which line it arose.
class LocatedError : public Error {
public:
    using Error::Error;
};

} // namespace

void Evaluator::execute(const Statements& statements)
{
    // Within what graph text can nest, and the stack can hold.
    const Temporarily nesting(m_nesting, m_nesting + 1);
    if (m_nesting > limits::scriptNesting)
        throw Exhausted("its calls, loops and branches are nested too deeply");
    for (const Statement& statement : statements) {
        try {
            execute(statement);
        } catch (const LocatedError&) {
            throw;
        } catch (const Error& error) {
            const std::string location = m_context.builder.provenance().location();
            throw LocatedError(location.empty() ? error.what() : location + ": " + error.what());
        }
    }
}

void Evaluator::execute(const Statement& statement)
{
    m_context.moveTo(statement.offset);
    if (statement.kind == Statement::Kind::Loop) {
        executeLoop(m_context,
                    {statement, [&] { return evaluate(statement.values[1]); }, [&] { execute(statement.body); }},
                    evaluate(statement.values[0]));
        return;
    }
    if (statement.kind == Statement::Kind::With) {
        executeWith(statement);
        return;
    }
    const Symbol value = evaluate(statement.values[0]);
    m_context.moveTo(statement.offset);
    if (statement.kind == Statement::Kind::If) {
        branch(m_context, value, [&] { execute(statement.body); }, [&] { execute(statement.otherwise); });
    } else if (statement.kind == Statement::Kind::Return) {
        m_context.frame->variables["return"] = value;
    } else {
        const bool unpacks = statement.kind == Statement::Kind::Unpack;
        const Symbols values = unpacks ? unpackSequence(m_context, value, countOf(statement.targets)) : Symbols{value};
        for (std::size_t index = 0; index < statement.targets.size(); ++index)
            assign(statement.targets[index], values[index]);
    }
}

void Evaluator::executeWith(const Statement& statement)
{
    const Symbol manager = evaluate(statement.values[0]);
    const Symbol entered = invokeMethod(manager, "__enter__", {});
    for (const Expression& target : statement.targets)
        assign(target, entered);
    if (isAutocast(m_heap, manager))
        runUnderAutocast(m_context, manager, [&] { execute(statement.body); });
    else
        execute(statement.body);
    invokeMethod(manager, "__exit__", Symbols(3));
}

void Evaluator::assign(const Expression& target, const Symbol& value)
{
    if (target.kind == Expression::Kind::Attribute) {
        const Symbol object = evaluate(target.operands[0]);
        if (!m_heap.container(object, Cell::Role::Object))
            fail("{} has no attribute '{}'", describe(object), target.text);
        setEntry(m_context, object.tag, Symbol::ofString(target.text), value);
        return;
    }
    if (target.kind != Expression::Kind::Name)
        fail("the saved code assigns to something that is no variable");
    m_context.frame->variables[target.text] = value;
    if (m_context.place.isUsers() || m_context.place.line == 0)
        nameAfterVariable(value, pythonName(target.text, m_context.place));
}

void Evaluator::nameAfterVariable(const Symbol& value, const std::string& name)
{
    const Value* held = value.value;
    if (value.tag >= 0 && !name.empty()) {
        if (m_heap.at(value.tag).name.empty() && !m_heap.at(value.tag).isModule)
            m_heap.edit(value.tag).name = name;
        const Symbol& content = m_heap.at(value.tag).content;
        held = content.tag >= 0 ? m_heap.at(content.tag).content.value : content.value;
    }
    m_context.wishName(held, name, Names::Strength::Variable);
}

Symbol Evaluator::evaluateAlone(const Expression& expression)
{
    Frame frame;
    const Temporarily current(m_context.frame, &frame);
    const Temporarily nesting(m_nesting, m_nesting + 1);
    constexpr int deepest = limits::scriptNesting + 10;
    if (m_nesting > deepest)
        throw Exhausted("its constants are nested too deeply");
    return evaluate(expression);
}

Symbol Evaluator::invoke(const Function& function, Symbols arguments)
{
    if (arguments.size() > function.parameters.size())
        fail("{} takes {} arguments and is given {}", function.name, function.parameters.size(), arguments.size());
    Frame frame{.origins = function.origins,
                .caller = m_context.place.isUsers() ? m_context.place : m_context.frame->caller,
                .modulePath = m_context.frame->modulePath,
                .moduleDepth = m_context.frame->moduleDepth};
    const Cell* self = arguments.empty() ? nullptr : m_heap.container(arguments[0], Cell::Role::Object);
    const bool entersModule = self && self->isModule && self->name != frame.modulePath && !self->name.empty();
    const std::size_t callIndex = m_moduleCalls.size();
    if (entersModule) {
        frame.modulePath = self->name;
        m_moduleCalls.push_back({.path = self->name,
                                 .depth = ++frame.moduleDepth,
                                 .provenance = m_context.builder.provenance(),
                                 .firstNode = m_context.graph.nodeIdLimit()});
        m_moduleCalls.back().provenance.sourceOp = self->className.substr(self->className.rfind('.') + 1);
    }
    for (std::size_t index = 0; index < function.parameters.size(); ++index) {
        const Parameter& parameter = function.parameters[index];
        if (index >= arguments.size() && !parameter.fallback)
            fail("{} lacks its argument '{}'", function.name, parameter.name);
        frame.variables[parameter.name] =
            index < arguments.size() ? arguments[index] : evaluateAlone(*parameter.fallback);
    }

    const Provenance callSite = m_context.builder.provenance();
    const Temporarily place(m_context.place, m_context.place);
    const Temporarily current(m_context.frame, &frame);
    execute(function.body);
    m_context.builder = aten::Builder(m_context.builder.block(), callSite);
    if (entersModule)
        m_moduleCalls[callIndex].endNode = m_context.graph.nodeIdLimit();
    return frame.variables["return"];
}

Symbol Evaluator::invokeMethod(const Symbol& object, const std::string& name, Symbols arguments)
{
    const Symbol self = m_heap.resolve(object, Heap::Need::Shape);
    const Cell* cell = m_heap.container(self, Cell::Role::Object);
    arguments.insert(arguments.begin(), object);
    if (!cell)
        return applyOperator(m_context, {"aten::" + name, arguments});
    const Function* method = m_context.library.findMethod(cell->className, name);
    if (!method)
        fail("the archive has no method {} of {}", name, cell->className);
    arguments[0] = self;
    return invoke(*method, std::move(arguments));
}

Symbol Evaluator::invokeDefinition(const std::string& name, Symbols arguments)
{
    // PyTorch's fused attention has no gradient, and PyTorch too leaves it aside when one is wanted.
    if (name.starts_with("__torch__.torch.backends.mha.") && name.ends_with(".get_fastpath_enabled"))
        return Symbol::ofBool(false);
    if (name.ends_with(".__new__") && arguments.size() == 1)
        return m_heap.add({.role = Cell::Role::Object, .content = Symbol::ofList({}), .className = arguments[0].text});
    if (const Function* function = m_context.library.findFunction(name))
        return invoke(*function, std::move(arguments));
    const Class* type = m_context.library.findClass(name);
    if (!type || type->base != "NamedTuple")
        fail("the archive has no function {}", name);
    Symbol tuple = Symbol::ofTuple(std::move(arguments));
    tuple.text = name;
    return tuple;
}

} // namespace backstep::script
