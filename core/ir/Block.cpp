#include "core/base/Error.h"
#include "core/ir/Cloner.h"
#include "core/ir/GraphStorage.h"

namespace backstep {
namespace {

void requireRoomFor(const Block& target, const Block& source)
{
    const int inputCount = countOf(source.inputs());
    const int outputCount = countOf(source.outputs());
    if (ownerOp(target) == op::If && inputCount != 0)
        fail("the branches of '{}' take no inputs", target.owner()->name());
    if (ownerOp(target) == op::While && outputCount != (isPredicate(target) ? 1 : inputCount))
        fail("a block with {} inputs and {} outputs does not fit there in '{}'", inputCount, outputCount,
             target.owner()->name());
}

/// What `block` reads from outside it.
std::vector<Value*> capturesOfBlock(const Block& block)
{
    std::vector<Value*> captures;
    if (!block.owner())
        return captures;
    const auto isInside = [&](const Use& use) { return ancestorIn(block, *use.user) != nullptr; };
    std::vector<Value*> visible = capturesOf(*block.owner());
    if (roleOf(block) == BlockRole::Backward) {
        const Block& forward = *block.owner()->blocks().front();
        std::ranges::copy(forward.inputs(), std::back_inserter(visible));
        for (const Node* node : forward.nodes())
            std::ranges::copy(node->outputs(), std::back_inserter(visible));
    }
    std::ranges::copy_if(visible, std::back_inserter(captures),
                         [&](const Value* value) { return std::ranges::any_of(value->uses(), isInside); });
    return captures;
}

} // namespace

Value* Block::addInput(std::string_view name)
{
    return m_param->addOutput(name);
}

Value* Block::insertInput(int position, std::string_view name)
{
    m_graph->m_storage->insertPort(Ports::aroundOutputs(*m_param), position, name, m_param);
    return inputs()[position];
}

void Block::eraseInput(int position)
{
    m_param->eraseOutput(position);
}

void Block::removeAllInputs()
{
    if (!inputs().empty())
        m_graph->m_storage->erasePorts(Ports::aroundOutputs(*m_param), 0, countOf(inputs()));
}

void Block::permuteInputs(ArrayRef<int> order)
{
    if (!order.empty() || !inputs().empty())
        Graph::Storage::permutePorts(Ports::aroundOutputs(*m_param), order);
}

int Block::registerOutput(Value* value)
{
    return insertOutput(countOf(outputs()), value);
}

int Block::insertOutput(int position, Value* value)
{
    m_graph->m_storage->requireOwn(value);
    m_graph->m_storage->insertPort(Ports::aroundInputs(*m_return), position);
    replaceOutput(position, value);
    return position;
}

void Block::replaceOutput(int position, Value* value)
{
    m_return->replaceInput(position, value);
}

void Block::eraseOutput(int position)
{
    m_return->eraseInput(position);
}

void Block::removeAllOutputs()
{
    m_graph->m_storage->erasePorts(Ports::aroundInputs(*m_return), 0, countOf(outputs()));
}

void Block::permuteOutputs(ArrayRef<int> order)
{
    Graph::Storage::permutePorts(isPredicate(*this) ? Ports{{}, {m_return}} : Ports::aroundInputs(*m_return), order);
}

Node* Block::appendNode(Node* node)
{
    node->insertBefore(m_return);
    return node;
}

Node* Block::prependNode(Node* node)
{
    node->insertAfter(m_param);
    return node;
}

Node* Block::append(std::string_view op, ArrayRef<Value*> inputs, Attributes attributes, int outputCount)
{
    return appendNode(m_graph->create(op, inputs, std::move(attributes), outputCount));
}

void Block::cloneFrom(const Block& source, const std::function<Value*(Value*)>& captured)
{
    requireRoomFor(*this, source);
    Cloner cloner(*m_graph);
    for (Value* capture : capturesOfBlock(source)) {
        Value* replacement = captured ? captured(capture) : nullptr;
        if (!replacement)
            fail("the block reads '{}', and nothing stands for it in the copy", capture->name());
        m_graph->m_storage->requireOwn(replacement);
        cloner.map(capture, replacement);
    }

    // The source may be this block or enclose it, so its ports are noted first, and the new nodes placed last.
    const std::vector<const Value*> sourceInputs(source.inputs().begin(), source.inputs().end());
    const std::vector<const Value*> sourceOutputs(source.outputs().begin(), source.outputs().end());
    const int firstOutput = isPredicate(*this) ? 0 : countOf(outputs());
    for (const Value* input : sourceInputs) {
        Value* copy = addInput();
        cloner.adopt(input, copy);
        if (!m_owner)
            copy->setStored(input->stored());
    }
    std::vector<Node*> copies;
    for (const Node* node : source.nodes())
        copies.push_back(cloner.clone(*node));
    for (Node* copy : copies)
        appendNode(copy);
    for (int index = 0; index < countOf(sourceOutputs); ++index) {
        // In a loop, the places of the outputs came with the inputs.
        if (ownerOp(*this) == op::While)
            replaceOutput(firstOutput + index, cloner.copyOf(sourceOutputs[index]));
        else
            registerOutput(cloner.copyOf(sourceOutputs[index]));
    }
}

void Block::remapTypes(const std::function<Type(const Type&)>& retype)
{
    for (Value* input : inputs())
        input->setType(retype(input->type()));
    for (const Node* node : m_nodes) {
        for (Value* output : node->outputs())
            output->setType(retype(output->type()));
        for (Block* block : node->blocks())
            block->remapTypes(retype);
    }
}

void Block::clear()
{
    std::vector<Ports> signature;
    if (!isPredicate(*this))
        signature.push_back(Ports::aroundInputs(*m_return));
    if (!inputs().empty())
        signature.push_back(Ports::aroundOutputs(*m_param));
    for (const Ports& ports : signature) {
        const auto isGoing = [&](const Use& use) {
            return ports.includesUser(use.user) || ancestorIn(*this, *use.user);
        };
        for (int position = 0; position < ports.count(); ++position)
            ports.requireUnused(position, isGoing);
    }

    Graph::Storage::rewire(*m_return, std::vector(outputs().size(), m_graph->missing()));
    for (; !m_nodes.empty(); m_nodes.pop_back())
        m_graph->m_storage->release(m_nodes.back());
    for (const Ports& ports : signature)
        m_graph->m_storage->erasePorts(ports, 0, ports.count());
}

std::shared_ptr<BlockHandle> Block::wrap()
{
    if (!m_handle)
        m_handle = std::make_shared<BlockHandle>(BlockHandle{this});
    return m_handle;
}

} // namespace backstep
