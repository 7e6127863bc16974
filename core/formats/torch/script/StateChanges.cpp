#include "core/formats/torch/script/StateChanges.h"

#include "core/formats/importing/Liveness.h"
#include "core/ops/BeyondOnnx.h"
#include "core/ops/Updates.h"

namespace backstep::script {
namespace {

constexpr const char* attributeIsNoBuffer = "it is no buffer; make it one with register_buffer";

} // namespace

void StateChanges::watchTensor(const Symbol& reference, const std::string& path, bool isListed)
{
    m_tensors[reference.tag] = {reference, m_context.heap.at(reference.tag).content.value, path, isListed};
}

void StateChanges::watchAttributes(int object)
{
    const Heap& heap = m_context.heap;
    for (const Symbol& entry : heap.at(object).content.items) {
        const Symbol& value = entry.items[1];
        const bool isCollection = heap.container(value, Cell::Role::List) || heap.container(value, Cell::Role::Dict);
        m_attributes.push_back(
            {object, entry.items[0].text, value, isCollection ? heap.at(value.tag).content : Symbol()});
    }
}

void StateChanges::appendUpdates()
{
    for (const WatchedAttribute& attribute : m_attributes)
        compareAttribute(attribute);
    std::vector<const WatchedTensor*> unlisted;
    for (const auto& [cell, tensor] : m_tensors) {
        if (tensor.isListed)
            appendUpdate(tensor);
        else
            unlisted.push_back(&tensor);
    }
    // One that no state dict has matters only if a result, or another update, depends on it.
    for (bool hasGrown = !unlisted.empty(); hasGrown;) {
        m_context.heap.spend(m_context.graph.nodeIdLimit() / 8);
        const importing::Liveness liveness(m_context.graph, importing::isUpdate);
        const auto needed = std::ranges::stable_partition(
            unlisted, [&](const WatchedTensor* tensor) { return !liveness.isLive(tensor->value); });
        hasGrown = false;
        for (const WatchedTensor* tensor : needed)
            hasGrown = appendUpdate(*tensor) || hasGrown;
        unlisted.erase(needed.begin(), needed.end());
    }
}

void StateChanges::compareAttribute(const WatchedAttribute& attribute)
{
    const Heap& heap = m_context.heap;
    const Cell& object = heap.at(attribute.object);
    const auto entry =
        std::ranges::find(object.content.items, attribute.name, [](const Symbol& pair) { return pair.items[0].text; });
    const Symbol now = entry == object.content.items.end() ? special(Special::Undefined) : entry->items[1];
    if (attribute.value.isTensor()) {
        m_tensors.at(attribute.value.tag).holders.push_back(now);
        return;
    }
    const bool isSame = identical(now, attribute.value) &&
                        (attribute.content.isNone() || identical(heap.at(now.tag).content, attribute.content));
    // One that is only written, as for logging, has no effect on the next step.
    const auto read = m_context.firstReads.find({attribute.object, attribute.name});
    if (!isSame && read != m_context.firstReads.end() && identical(read->second, attribute.value))
        append(object.name.empty() ? attribute.name : object.name + '.' + attribute.name, {}, attributeIsNoBuffer);
}

Value* StateChanges::finalValueOf(const WatchedTensor& tensor)
{
    // PyTorch refuses to write to a parameter that learns while it records gradients, so what may have been this one
    // was a copy.
    const bool learns = tensor.value->isParameter() && !tensor.value->isFrozen();
    Value* result = nullptr;
    for (const Symbol& holder : tensor.holders.empty() ? Symbols{tensor.reference} : tensor.holders) {
        const Symbol now = m_context.heap.resolve(holder, learns ? Heap::Need::Shape : Heap::Need::Elements);
        if (!now.isTensor())
            fail("it does not stay a tensor");
        if (result && result != now.value)
            fail("the attributes that share it come to differ");
        result = now.value;
    }
    return result;
}

bool StateChanges::appendUpdate(const WatchedTensor& tensor)
{
    const bool isParameter = tensor.value->isParameter();
    try {
        Value* next = finalValueOf(tensor);
        if (next == tensor.value)
            return false;
        if (!isParameter)
            fail("{}", attributeIsNoBuffer);
        append(tensor.path, {tensor.value, next});
    } catch (const Error& reason) {
        append(tensor.path, isParameter ? std::vector{tensor.value} : std::vector<Value*>(), reason.what());
    }
    return true;
}

void StateChanges::append(const std::string& path, ArrayRef<Value*> inputs, const std::string& whyUnsupported)
{
    Attributes attributes;
    if (inputs.empty())
        attributes.emplace(op::updatedAttribute, path);
    if (!whyUnsupported.empty())
        attributes.emplace(unsupportedAttribute, whyUnsupported);
    Node* node = m_context.graph.root()->append(op::Update, inputs, std::move(attributes), 0);
    const std::size_t dot = path.rfind('.');
    node->setProvenance({.modulePath = dot == std::string::npos ? "" : path.substr(0, dot)});
    m_context.names.wish(node, path + ".update");
}

} // namespace backstep::script
