#include "core/base/Error.h"
#include "core/ir/Ports.h"
#include "core/ops/Operator.h"
#include "core/ops/Retype.h"
#include "core/project/FloatMode.h"
#include "core/project/editing/Draft.h"
#include "core/project/editing/Surgery.h"
#include "core/project/floats/FloatFlow.h"

namespace backstep::edits {
namespace {

/// Makes a frame compute in one float type, while all around it sees the types that it saw before.
class FrameRetyping {
public:
    FrameRetyping(Draft& draft, Node& frame, DType dtype)
        : m_frame(frame),
          m_dtype(dtype),
          m_types(inferredTypes(draft.project)),
          m_loss(draft.loss()),
          m_inputs(draft.project.inputs)
    {
    }

    void run()
    {
        std::map<ValueId, Value*> reads;
        for (Value* read : readsOf(m_frame))
            reads.emplace(read->id(), read);
        if (isHalf(m_dtype)) {
            // Python's numbers and counts stay wide.
            const FloatFlow flow(*m_frame.graph(), m_inputs, m_dtype);
            std::erase_if(
                reads, [&](const auto& read) { return flow.of(*read.second).isFree() && flow.isScalar(*read.second); });
        }
        Results results;
        for (Value* result : m_frame.outputs())
            collectDiffering(*result, results);
        for (const auto& [id, read] : reads)
            convertRead(*read);
        if (isHalf(m_dtype))
            convertFrameToHalf(m_frame, m_inputs, m_dtype);
        else
            retypeFloats(m_frame, m_dtype);
        for (const auto& [result, former] : results)
            restoreTensor(*result, former);
    }

private:
    /// With the types that they had.
    using Results = std::vector<std::pair<Value*, DType>>;

    /// Nothing is known of what this edit has made.
    Type typeOf(const Value& value) const { return value.id() < countOf(m_types) ? m_types[value.id()] : Type(); }

    /// Whether it is of another float type.
    bool differs(const Value& value) const { return floatTypeOf(value).value_or(m_dtype) != m_dtype; }

    /// Empty where it holds no floats.
    std::optional<DType> floatTypeOf(const Value& value) const
    {
        if (const std::optional<DType> dtype = typeOf(value).dtype) {
            if (isComplex(*dtype))
                fail("'{}' holds complex numbers; change the float type of the whole model instead", value.name());
            return isFloat(*dtype) ? dtype : std::nullopt;
        }
        // Where sizes grow, inference loses the type of a list, but has that of what is put into it.
        const Node* node = value.node();
        const std::string_view op = node ? std::string_view(node->op()) : "";
        if (op == op::List && node->inputs().empty())
            return std::nullopt;
        if (op == op::ListInsert && node->inputs().size() > 1)
            return floatTypeOf(*node->input(1));
        if ((op == op::ListConcat || op == op::ListAt) && !node->inputs().empty())
            return floatTypeOf(*node->input(0));
        if (op == op::While)
            return floatTypeOf(*node->blocks()[1]->outputs()[value.position()]);
        fail("the type of '{}' is not known; wire it, or give the inputs, first", value.name());
    }

    static Value* castBefore(Node& place, Value& value, DType dtype)
    {
        return insertNode(place, "cast", {&value}, {{"to", std::string(dtypeName(dtype))}});
    }

    [[noreturn]] static void refuseList(const Value& list)
    {
        fail("'{}' is a list, which cannot be cast; change the type of what is around it instead", list.name());
    }

    /// A list is made again, from converted tensors.
    Value* convertedCopy(Value& value) const
    {
        if (const Tensor* literal = value.literal())
            return insertConstant(m_frame, literal->converted(m_dtype));
        if (typeOf(value).kind != Type::Kind::List)
            return castBefore(m_frame, value, m_dtype);
        const Node& maker = *value.node();
        if (maker.op() != op::List && maker.op() != op::ListSplit && maker.op() != op::ListInsert)
            refuseList(value);
        std::vector<Value*> operands = maker.inputs();
        for (Value*& operand : operands)
            operand = operand->node() && differs(*operand) ? convertedCopy(*operand) : operand;
        return insertNode(m_frame, maker.op(), operands, maker.attributes());
    }

    void convertRead(Value& read)
    {
        if (!differs(read))
            return;
        Node& producer = *read.node();
        // There and back again through a wider type changes nothing, so going back takes the earlier cast away.
        const bool wasWidened =
            producer.op() == "cast" && producer.inputs().size() == 1 &&
            traitsOf(m_dtype).packedSize < traitsOf(typeOf(read).dtype.value_or(m_dtype)).packedSize &&
            typeOf(*producer.input(0)).dtype == m_dtype;
        Value* converted = wasWidened ? producer.input(0) : convertedCopy(read);
        redirect(read, *converted, [&](const Node& user) { return ancestorIn(*m_frame.block(), user) == &m_frame; });
        const bool isSpare = wasWidened || typeOf(read).kind == Type::Kind::List;
        if (isSpare && producer.outputs().size() == 1 && read.uses().empty() && &read != m_loss)
            producer.destroy();
    }

    /// The tensors through which a result of another type is read.
    void collectDiffering(Value& result, Results& tensors) const
    {
        if ((result.uses().empty() && &result != m_loss) || !differs(result))
            return;
        if (typeOf(result).kind != Type::Kind::List) {
            tensors.emplace_back(&result, *floatTypeOf(result));
            return;
        }
        for (const Use& use : result.uses()) {
            const std::string& op = use.user->op();
            if ((op == op::ListConcat || op == op::ListAt) && use.user->outputs().size() == 1)
                collectDiffering(*use.user->output(), tensors);
            else if (op != op::ListLength)
                refuseList(result);
        }
    }

    void restoreTensor(Value& result, DType former)
    {
        Node* reader = result.uses().size() == 1 ? result.uses().front().user : nullptr;
        if (reader && reader->op() == "cast" && reader->outputs().size() == 1 && &result != m_loss &&
            typeOf(*reader->output()).dtype == m_dtype) {
            handOverName(*reader->output(), result);
            reader->output()->replaceAllUsesWith(&result);
            reader->destroy();
            return;
        }
        supersede(result, *castBefore(*result.node()->block()->returnNode(), result, former));
    }

    Node& m_frame;
    DType m_dtype;
    /// By value id, from before.
    std::vector<Type> m_types;
    const Value* m_loss;
    const NamedTensors& m_inputs;
};

} // namespace

Edit setFloatType(std::optional<NodeId> frame, DType dtype)
{
    return {fmt::format("Compute in {}", dtypeName(dtype)), [=](Draft& draft) {
                if (!isRealFloat(dtype))
                    fail("{} is no float type", dtypeName(dtype));
                if (frame) {
                    FrameRetyping(draft, requireFrame(draft.graph(), *frame), dtype).run();
                } else {
                    convertFloats(draft.graph(), draft.project.inputs, {dtype});
                }
                return Created();
            }};
}

} // namespace backstep::edits
