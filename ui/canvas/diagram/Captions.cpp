#include "ui/canvas/diagram/Captions.h"

#include <algorithm>

namespace backstep::canvas {
namespace {

/// "→ gram", for a result that a person has named and no port shows.
QString resultCaption(const Value& result, const DisplayNames& names)
{
    const QString name = names.givenName(result);
    const bool leavesBlock =
        std::ranges::any_of(result.uses(), [](const Use& use) { return use.user == use.user->block()->returnNode(); });
    return name.isEmpty() || leavesBlock || name != tidyName(result.name()) || name == names.node(*result.node())
               ? QString()
               : "→ " + name;
}

} // namespace

void writeCaptions(Box& box, const Subject& subject)
{
    const Node& node = *box.node;
    box.title = subject.names.node(node);
    const bool hasOwnName = box.title != shortOperatorName(node);
    if (node.op() == op::Constant && node.outputs().size() == 1) {
        const QString text = subject.expressions().text(*node.output());
        box.detail = hasOwnName ? "= " + text : resultCaption(*node.output(), subject.names);
        box.title = hasOwnName ? box.title : text;
        return;
    }
    box.detail = subject.expressions().operands(node);
    // Under a name of its own, a node still says what it does, unless "× 2" or "[t]" says it.
    if (hasOwnName && (box.detail.isEmpty() || box.detail[0].isLetterOrNumber()))
        box.detail = (shortOperatorName(node) + u' ' + box.detail).trimmed();
    else if (box.detail.isEmpty() && node.outputs().size() == 1 && kindOf(node) != OperatorKind::View)
        box.detail = resultCaption(*node.output(), subject.names);
}

} // namespace backstep::canvas
