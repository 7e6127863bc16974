#include "tests/project/EditCases.h"

#include "core/project/editing/Excerpts.h"

namespace backstep::test {

const std::vector<EditCase>& editCases()
{
    using edits::Side;
    using N = const Names&;
    static const std::string chain = "graph(%x: f32[2]) { %a = tanh(%x) %b = mul(%a, 2.0) %c = exp(%b) return %c }";
    static const std::string spare = "graph(%x) { %n = neg(missing) %a = tanh(%x) return %a }";
    static const std::string loop = R"(graph(%x = 1.0, param %w = 2.0) {
        %n, %y = while(0, %x) {
            cond(%i, %h) { return less(%i, 3) }
            body(%i, %h) { %m = mul(%h, %w) %t = tanh(%m) return add(%i, 1), %t } }
        %z = exp(%w)
        return %y, %z })";
    static const std::string branch = R"(graph(%x, %c) {
        %p, %q = if(%c) { then { %s = sin(%x) return neg(%s), %x } else { return %x, cos(%x) } } return %p, %q })";
    static const std::string custom = R"(graph(%x: f32[2]) {
        return custom_gradient(%x) { forward(%v) { %e = exp(%v) return %e } backward(%g) { return mul(%g, %v) } } })";
    // The loop, with another head, body and tail.
    const auto looping = [](const std::string& head, const std::string& body, const std::string& tail) {
        return "graph(%x = 1.0, param %w = 2.0) { " + head + " { cond" + body.substr(0, body.find('{')) +
               "{ return less(%i, 3) } body" + body + " } " + tail + " }";
    };
    // clang-format off
    static const std::vector<EditCase> cases{
        {"add with optional inputs", "graph() {}", [](N) { return edits::addNode(rootBlock, "clip"); },
         "graph() { %y = clip(missing, none, none) }"},
        {"add with a required attribute", "graph() {}", [](N) { return edits::addNode(rootBlock, "concat"); },
         "graph() { %y = concat(missing, missing, axis=0) }"},
        {"add an unknown operator", "graph() {}", [](N) { return edits::addNode(rootBlock, "tan h"); }, "no operator 'tan h'"},
        {"add a counted loop", "graph() {}", [](N) { return edits::addWhile(rootBlock, 5); },
         "graph() { %n = while(0) { cond(%i) { return less(%i, 5) } body(%i) { return add(%i, 1) } } }"},
        {"add a parameter", "graph() {}", [](N) { return edits::addParameter("w", parseTensor("[1.0, 2]")); },
         "graph(param %w = [1.0, 2]) {}"},
        {"delete", chain, [](N n) { return edits::remove({n.node("mul")}); },
         "graph(%x: f32[2]) { %a = tanh(%x) return exp(missing) }"},
        {"delete and heal", chain, [](N n) { return edits::removeAndHeal({n.node("mul"), n.node("tanh")}); },
         "graph(%x: f32[2]) { return exp(%x) }"},
        {"heal over a loop", loop, [](N n) { return edits::removeAndHeal({n.node("while"), n.node("tanh")}); },
         "graph(%x = 1.0, param %w = 2.0) { return %x, exp(%w) }"},
        {"duplicate", chain, [](N n) { return edits::duplicate({n.node("mul"), n.node("exp")}); },
         "graph(%x: f32[2]) { %a = tanh(%x) %d = exp(mul(%a, 2.0)) return exp(mul(%a, 2.0)) }"},
        {"paste a copy", chain, [](N n) { return edits::paste(rootBlock, copyAsText(n.graph, {n.node("mul")})); },
         "graph(%x: f32[2]) { %a = tanh(%x) %d = mul(%a, 2.0) return exp(mul(%a, 2.0)) }"},
        {"paste lines", "graph(%x) {}", [](N) { return edits::paste(rootBlock, "%y = add(%x, %u)"); },
         "graph(%x, %u) { %y = add(%x, %u) }"},
        {"paste another model's weight", "graph(param %w = 1.0) {}",
         [](N) { return edits::paste(rootBlock, "graph(param %w = 2.0) { return neg(%w) }"); },
         "graph(param %w = 1.0, param %v = 2.0) { %y = neg(%v) }"},
        {"paste prose", chain, [](N) { return edits::paste(rootBlock, "hello there"); }, "1:1: expected a node"},
        {"capture a later value", loop, [](N n) { return edits::connect(n.value("z"), n.port("mul", 1)); },
         looping("%z = exp(%w) %n, %y = while(0, %x)", "(%i, %h) { return add(%i, 1), tanh(mul(%h, %z)) }", "return %y, %z")},
        {"connect one more output", chain, [](N n) { return edits::connect(n.value("x"), n.exit(1)); },
         "graph(%x: f32[2]) { return exp(mul(tanh(%x), 2.0)), %x }"},
        {"connect a cycle", chain, [](N n) { return edits::connect(n.value("c"), n.port("tanh", 0)); }, "would be a cycle"},
        {"connect a loop to its inside", loop, [](N n) { return edits::connect(n.value("y"), n.port("mul", 0)); }, "would be a cycle"},
        {"connect out of a frame", loop, [](N n) { return edits::connect(n.value("m"), n.port("exp", 0)); },
         "'m' exists only in its block of 'while'"},
        {"connect too many", chain, [](N n) { return edits::connect(n.value("x"), n.port("exp", 1)); }, "'exp' has no more inputs"},
        {"connect a list", "graph(%x) { %l = list() %y = neg(%x) }",
         [](N n) { return edits::connect(n.value("l"), n.port("neg", 0)); }, "'l' is a list"},
        {"disconnect an optional input", "graph(%x) { return clip(%x, 0.0) }",
         [](N n) { return edits::disconnect(n.port("clip", 1)); }, "graph(%x) { return clip(%x, none) }"},
        {"drop on a wire", spare, [](N n) { return edits::dropOnWire(n.node("neg"), n.exit(0)); },
         "graph(%x) { return neg(tanh(%x)) }"},
        {"drop a new node on a wire in a frame", loop, [](N n) {
             return edits::followedBy(edits::addNode(rootBlock, "abs"), [port = n.port("tanh", 0)](const Created& created) {
                 return edits::dropOnWire(created.nodes[0], port); }); },
         looping("%n, %y = while(0, %x)", "(%i, %h) { return add(%i, 1), tanh(abs(mul(%h, %w))) }", "return %y, exp(%w)")},
        {"set one reader's constant", "graph(%x) { %k = 2.0 return add(%x, %k), mul(%x, %k) }",
         [](N n) { return edits::setOperand(n.port("mul", 1), parseTensor("3.0")); },
         "graph(%x) { return add(%x, 2.0), mul(%x, 3.0) }"},
        {"forget declared types downstream", "graph(%x) { %a: f32[2] = neg(%x) %b: f32[2] = add(%a, 1.0) %c: f32[2] = exp(%b) }",
         [](N n) { return edits::setOperand(n.port("add", 1), parseTensor("[[1.0]]")); },
         "graph(%x) { %a: f32[2] = neg(%x) %c = exp(add(%a, [[1.0]])) }"},
        {"set a whole number for a float", "graph(%x) { return elu(%x) }",
         [](N n) { return edits::setAttribute(n.node("elu"), "alpha", parseAttribute("2")); }, "graph(%x) { return elu(%x, alpha=2.0) }"},
        {"set a word for a float", "graph(%x) { return elu(%x) }",
         [](N n) { return edits::setAttribute(n.node("elu"), "alpha", parseAttribute("big")); }, "'alpha' takes something like 1.0"},
        {"set an unknown attribute", chain, [](N n) { return edits::setAttribute(n.node("exp"), "axis", 1.0); }, "exp has no attribute 'axis'"},
        {"rename to a taken name", chain, [](N n) { return edits::renameValue(n.value("a"), "b"); }, "the name 'b' is taken"},
        {"reshape a parameter", loop, [](N n) { return edits::setInputType(n.value("w"), parseType("f32[3,3]")); }, "f32[3,3]"},
        {"freeze", "graph(param %w = 1.0) {}", [](N n) { return edits::setFrozen(n.value("w"), true); }, "graph(frozen param %w = 1.0) {}"},
        {"wrap in a loop", chain, [](N n) { return edits::wrapInWhile({n.node("mul")}); },
         R"(graph(%x: f32[2]) { %n, %b = while(0, tanh(%x)) {
                cond(%i, %a) { return less(%i, 1) } body(%i, %a) { return add(%i, 1), mul(%a, 2.0) } } return exp(%b) })"},
        {"wrap in a branch", chain, [](N n) { return edits::wrapInIf({n.node("tanh")}); },
         "graph(%x: f32[2]) { %a = if(true) { then { return tanh(%x) } else { return %x } } return exp(mul(%a, 2.0)) }"},
        {"wrap with what lies between", chain, [](N n) { return edits::wrapInCall({n.node("tanh"), n.node("exp")}); },
         "graph(%x: f32[2]) { %c = call(%x) { body(%v) { return exp(mul(tanh(%v), 2.0)) } } return %c }"},
        {"wrap in a custom gradient", chain, [](N n) { return edits::wrapInCustomGradient({n.node("tanh")}); },
         "graph(%x: f32[2]) { %a = custom_gradient(%x) { forward(%v) { return tanh(%v) } backward(%g) { return missing } } return exp(mul(%a, 2.0)) }"},
        {"wire a residual", custom, [](N n) { return edits::connect(n.value("e"), n.port("mul", 1)); },
         "graph(%x: f32[2]) { return custom_gradient(%x) { forward(%v) { %e = exp(%v) return %e } backward(%g) { return mul(%g, %e) } } }"},
        {"wire a gradient forwards", custom, [](N n) { return edits::connect(n.value("g"), n.port("exp", 0)); }, "only in the backward block"},
        {"cut a gradient", custom, [](N n) { return edits::disconnect(n.exit(0, "custom_gradient", 1)); },
         "graph(%x: f32[2]) { return custom_gradient(%x) { forward(%v) { return exp(%v) } backward(%g) { %m = mul(%g, %v) return none } } }"},
        {"inline a forward block", custom, [](N n) { return edits::inlineBlock(n.block("custom_gradient", 0)); }, "graph(%x: f32[2]) { return exp(%x) }"},
        {"inline a backward block", custom, [](N n) { return edits::inlineBlock(n.block("custom_gradient", 1)); }, "only a body or a branch"},
        {"wrap across blocks", loop, [](N n) { return edits::wrapInIf({n.node("mul"), n.node("exp")}); }, "are in different blocks"},
        {"inline a trip", loop, [](N n) { return edits::inlineBlock(n.block("while", 1)); },
         "graph(%x = 1.0, param %w = 2.0) { return tanh(mul(%x, %w)), exp(%w) }"},
        {"inline a branch", branch, [](N n) { return edits::inlineBlock(n.block("if", 1)); }, "graph(%x, %c) { return identity(%x), cos(%x) }"},
        {"move into a frame what is read outside", loop,
         [](N n) { return edits::moveToBlock({n.node("exp")}, n.block("while", 1)); }, "'z' would be read outside its block"},
        {"add a carried value", loop, [](N n) { return edits::addPort(n.block("while", 0), Side::Outputs, "v"); },
         looping("%n, %y, %e = while(0, %x, missing)", "(%i, %h, %v) { return add(%i, 1), tanh(mul(%h, %w)), %v }", "return %y, exp(%w)")},
        {"remove a carried value", loop, [](N n) { return edits::removePort(n.block("while", 1), Side::Inputs, 1); },
         looping("%n = while(0)", "(%i) { %t = tanh(mul(missing, %w)) return add(%i, 1) }", "return missing, exp(%w)")},
        {"reorder carried values", loop, [](N n) { return edits::movePort(n.block("while", 1), Side::Outputs, 1, 0); },
         looping("%y, %n = while(%x, 0)", "(%h, %i) { return tanh(mul(%h, %w)), add(%i, 1) }", "return %y, exp(%w)")},
        {"reorder a branch's results", branch, [](N n) { return edits::movePort(n.block("if", 0), Side::Outputs, 0, 1); },
         "graph(%x, %c) { %q, %p = if(%c) { then { return %x, neg(sin(%x)) } else { return cos(%x), %x } } return %p, %q }"},
        {"give a branch an input", branch, [](N n) { return edits::addPort(n.block("if", 0), Side::Inputs); }, "take no inputs"},
        {"mark an output in a loop", loop, [](N n) { return edits::markOutput(n.value("m")); },
         looping("%n, %y, %e = while(0, %x, 0.0)", "(%i, %h, %v) { %m = mul(%h, %w) return add(%i, 1), tanh(%m), %m }", "return %y, exp(%w), %e")},
        {"widen a loop", loop, [](N n) { return edits::setFloatType(n.node("while"), DType::Float64); },
         looping("%v = cast(%w, to=float64) %n, %y = while(0, cast(%x, to=float64))", "(%i, %h) { return add(%i, 1), tanh(mul(%h, %v)) }",
                 "return cast(%y, to=float32), exp(%w)")},
        {"widen a loop and narrow it again", loop, [](N n) {
             return edits::sequence("Both", {edits::setFloatType(n.node("while"), DType::Float64),
                                             edits::setFloatType(n.node("while"), DType::Float32)}); }, loop},
        {"widen the model", chain, [](N) { return edits::setFloatType({}, DType::Float64); },
         "graph(%x: f64[2]) { return exp(mul(tanh(%x), f64{2})) }"},
        {"edit a loop as text", loop, [](N n) {
             return edits::replaceText(n.node("while"), "%y, %n = while(%z, 0) { cond(%h, %i) { return less(%i, 3) }"
                                                        "body(%h, %i) { %t = sin(%h) return %t, add(%i, 1) } }"); },
         looping("%z = exp(%w) %y, %n = while(%z, 0)", "(%h, %i) { return sin(%h), add(%i, 1) }", "return %y, %z")},
        {"replace a loop by a line", loop, [](N n) { return edits::replaceText(n.node("while"), "%y = neg(%x)"); },
         "graph(%x = 1.0, param %w = 2.0) { return neg(%x), exp(%w) }"},
        {"rename a loop's results in text", loop, [](N n) {
             return edits::replaceText(n.node("while"), "%k, %e = while(0, %x) @while { cond(%i, %h) { return less(%i, 3) }"
                                                        "body(%i, %h) { return add(%i, 1), tanh(mul(%h, %w)) } }"); }, loop},
        {"nest a loop deeper in text", "graph(%x) { %y = call(%x) @f { body(%v) { return %v } } return %y }", [](N n) {
             return edits::replaceText(n.node("f"), "call() { body() { %e = call(%x) @f { body(%v) { return %v } } } }"); },
         "graph(%x) { call() { body() { %e = call(%x) { body(%v) { return %v } } } } return missing }"},
        {"read an unknown name in text", loop, [](N n) { return edits::replaceText(n.node("while"), "\n%y = neg(%u)"); },
         "2:10: %u is not defined here"},
        {"edit the model as text", loop, [](N) { return edits::replaceText({}, "graph(param %w = 3.0, %u) { %z = exp(%u) return %z }"); },
         "graph(param %w = 3.0, %u) { return exp(%u) }"},
    };
    // clang-format on
    return cases;
}

} // namespace backstep::test
