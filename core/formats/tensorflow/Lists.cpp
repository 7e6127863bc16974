#include "core/formats/tensorflow/Lists.h"

#include "core/formats/tensorflow/Folder.h"
#include "core/ops/Operator.h"
#include "core/runtime/program/Counters.h"

namespace backstep::tensorflow {
namespace {

/// `list`, filled with zeros until it has the place `index`.
Value* extendedList(const Builder& build, Value* list, Value* index, Value* element)
{
    Value* zero = build.add("zero", "cast_like", {build.integer("zero", 0), element});
    Value* zeros = build.add("zeros", "expand", {zero, build.add("shape", "shape", {element})});
    const Node* loop = build.part("reserve").principal(op::While, {list});
    const Builder predicate = build.in(loop->blocks()[0]);
    const Builder body = build.in(loop->blocks()[1]);
    Value* length = predicate.add("length", op::ListLength, predicate.block()->inputs());
    predicate.block()->replaceOutput(0, predicate.add("is_short", "less_or_equal", {length, index}));
    Value* shorter = build.named(body.block()->inputs().front(), "shorter");
    body.block()->replaceOutput(0, body.add("longer", op::ListInsert, {shorter, zeros}));
    return build.named(loop->output(), "reserved");
}

} // namespace

ListFacts Lists::of(const Value* list) const
{
    const auto found = m_facts.find(list->id());
    return found == m_facts.end() ? ListFacts() : found->second;
}

Value* Lists::note(Value* list, const ListFacts& facts)
{
    importing::markAsList(list);
    m_facts[list->id()] = facts;
    return list;
}

Value* Lists::write(const Source& source, Value* list, Value* index, Value* element)
{
    Value* written = source(op::ListInsert, {list, element});
    m_writes.push_back({written->node(), index, source.builder});
    return note(written, {of(list).reserved, of(list).elementShape});
}

std::optional<std::int64_t> Lists::knownLength(const Value* list) const
{
    if (list->node()->op() == op::List)
        return countOf(list->node()->inputs());
    const auto found = m_lengths.find(list->id());
    return found == m_lengths.end() ? std::nullopt : std::optional(found->second);
}

bool Lists::appends(const Write& write, Folder& folder) const
{
    const Value* list = write.node->input(0);
    if (const auto length = knownLength(list))
        return folder.is(write.index, *length);
    // Or the list and a counter start level, and each trip adds one to both.
    const Block* body = write.node->block();
    const Node* loop = body->owner();
    if (!loop || loop->op() != op::While || body != loop->blocks()[1] || list->node() != body->paramNode() ||
        write.index->node() != body->paramNode() || body->outputs()[list->position()] != write.node->output())
        return false;
    const auto length = knownLength(loop->input(list->position()));
    return length && folder.is(loop->input(write.index->position()), *length) &&
           counterStep(*loop, write.index->position()) == 1;
}

void Lists::finishWrites(Folder& folder)
{
    for (const Write& write : m_writes) {
        Value* list = write.node->input(0);
        if (appends(write, folder)) {
            if (const auto length = knownLength(list))
                m_lengths[write.node->output()->id()] = *length + 1;
            continue;
        }
        const Builder& build = write.builder;
        const std::vector<Node*>& nodes = build.block()->nodes();
        const auto firstAdded = std::ssize(nodes);
        Value* index = build.add("place", "cast", {write.index}, {{"to", "int64"}});
        Value* extended = extendedList(build, list, index, write.node->input(1));
        Value* without = build.add("without", op::ListErase, {extended, index});
        for (Node* added : std::vector(nodes.begin() + firstAdded, nodes.end())) {
            added->detach();
            added->insertBefore(write.node);
        }
        write.node->replaceInput(0, without);
        write.node->addInput(index);
    }
}

} // namespace backstep::tensorflow
