#include "core/formats/torch/exported/Program.h"

#include "core/base/Limits.h"
#include "core/formats/arrays/pickle/Storage.h"
#include "core/formats/torch/exported/Samples.h"

#include <nlohmann/json.hpp>

namespace backstep::exported {
namespace {

using aten::Symbol;
using FxJson = nlohmann::json;

/// The schema counts from 1, and leaves out the quantized types. Gives PyTorch's own number.
std::int64_t scalarTypeOf(const FxJson& code)
{
    static const std::map<int, int> moved{{13, 15}, {29, 24}, {30, 23}, {31, 26},
                                          {32, 25}, {33, 44}, {34, 28}, {35, 29}};
    const auto found = moved.find(code.get<int>());
    return found == moved.end() ? code.get<int>() - std::int64_t{1} : found->second;
}

std::optional<DType> dtypeInSchema(const FxJson& code)
{
    const auto found = std::ranges::find(allDTypes(), scalarTypeOf(code), aten::scalarTypeCode);
    return found == allDTypes().end() ? std::nullopt : std::optional(*found);
}

/// A union is an object with one member.
std::pair<std::string, const FxJson&> onlyMember(const FxJson& alternatives)
{
    if (!alternatives.is_object() || alternatives.size() != 1)
        fail("the program has a value that is none of the schema's");
    return {alternatives.begin().key(), alternatives.begin().value()};
}

/// A size or a stride, or where it is symbolic, what it was for the sample.
std::optional<std::int64_t> sampledInteger(const FxJson& number)
{
    const FxJson& known = number.contains("as_expr") ? number.at("as_expr").at("hint") : number;
    return known.contains("as_int") ? std::optional(known.at("as_int").get<std::int64_t>()) : std::nullopt;
}

std::optional<Dims> sampledIntegers(const FxJson& numbers)
{
    Dims known;
    for (const FxJson& number : numbers) {
        const std::optional<std::int64_t> one = sampledInteger(number);
        if (!one)
            return std::nullopt;
        known.push_back(*one);
    }
    return known;
}

Dim fixedDim(const FxJson& size)
{
    const std::optional<std::int64_t> known = sampledInteger(size);
    if (known && *known < 0)
        fail("the exported program is damaged: a tensor has the size {}", *known);
    return {known};
}

/// SymPy spells a size "Integer(3)", "Symbol('s0', positive=True, integer=True)" or as a formula.
Dim dimOfSize(const FxJson& size)
{
    if (!size.contains("as_expr"))
        return fixedDim(size);
    const auto formula = size.at("as_expr").at("expr_str").get<std::string>();
    constexpr std::string_view symbolStart = "Symbol('";
    if (formula.starts_with(symbolStart))
        return {{}, formula.substr(symbolStart.size(), formula.find('\'', symbolStart.size()) - symbolStart.size())};
    return formula.starts_with("Integer(") ? fixedDim(size) : Dim();
}

FxTensor readTensorFacts(const FxJson& meta)
{
    FxTensor facts{{.kind = Type::Kind::Tensor, .shape = std::vector<Dim>()}};
    facts.type.dtype = dtypeInSchema(meta.at("dtype"));
    std::ranges::transform(meta.at("sizes"), std::back_inserter(*facts.type.shape), dimOfSize);
    for (int axis = 0; axis < countOf(meta.at("sizes")); ++axis) {
        const auto formula = meta.at("sizes").at(axis).value(FxJson::json_pointer("/as_expr/expr_str"), "");
        if (const std::optional<DynamicSize> form = parseDynamicSize(formula))
            facts.dynamicSizes[axis] = *form;
    }
    const auto sizes = sampledIntegers(meta.at("sizes"));
    const auto strides = sampledIntegers(meta.at("strides"));
    if (sizes && strides && sizes->size() == strides->size())
        facts.layout = Layout{DType::Float32, *sizes, *strides};
    return facts;
}

double readReal(const FxJson& number)
{
    return number.is_string() ? std::strtod(number.get<std::string>().c_str(), nullptr) : number.get<double>();
}

std::optional<Symbol> readConstant(const std::string& tag, const FxJson& value)
{
    constexpr int stridedLayout = 7;
    if (tag == "as_none")
        return Symbol();
    if (tag == "as_int" || tag == "as_memory_format")
        return Symbol::ofInt(value.get<std::int64_t>());
    if (tag == "as_float")
        return Symbol::ofFloat(readReal(value));
    if (tag == "as_bool")
        return Symbol::ofBool(value.get<bool>());
    if (tag == "as_string" || tag == "as_device")
        return Symbol::ofString(tag == "as_device" ? "cpu" : value.get<std::string>());
    if (tag == "as_layout")
        return Symbol::ofInt(value.get<int>() == stridedLayout ? 0 : value.get<int>());
    if (tag == "as_scalar_type")
        return Symbol::ofInt(scalarTypeOf(value));
    return std::nullopt;
}

FxGraph readFxGraph(const FxJson& graph);
FxArgument readArgument(const FxJson& alternatives);

FxArgument readTagged(const std::string& tag, const FxJson& value)
{
    using Kind = FxArgument::Kind;
    static const std::map<std::string_view, Symbol::Kind> symbolic{
        {"as_sym_int", Symbol::Kind::Int}, {"as_sym_float", Symbol::Kind::Float}, {"as_sym_bool", Symbol::Kind::Bool}};
    if (const std::optional<Symbol> constant = readConstant(tag, value))
        return {Kind::Constant, *constant};
    if (tag == "as_complex")
        return {Kind::Complex, Symbol::ofTuple({Symbol::ofFloat(readReal(value.at("real"))),
                                                Symbol::ofFloat(readReal(value.at("imag")))})};
    if (tag == "as_tensor")
        return {Kind::Reference, {Symbol::Kind::Tensor}, value.at("name").get<std::string>()};
    if (symbolic.contains(tag) && value.contains("as_name"))
        return {Kind::Reference, {symbolic.at(tag)}, value.at("as_name").get<std::string>()};
    if (symbolic.contains(tag) || tag == "as_optional_tensor")
        return readArgument(value);
    if (tag == "as_graph")
        return {.kind = Kind::Graph, .graph = std::make_shared<FxGraph>(readFxGraph(value.at("graph")))};
    if (!tag.ends_with('s') || !value.is_array())
        return {.kind = Kind::Unsupported, .name = tag};
    std::string ofItems = tag == "as_nested_tensors" ? "as_tensors" : tag.substr(0, tag.size() - 1);
    if (ofItems.ends_with("_list"))
        ofItems.replace(ofItems.rfind('_'), std::string::npos, "s");
    FxArgument list{Kind::List};
    for (const FxJson& item : value)
        list.items.push_back(readTagged(ofItems, item));
    return list;
}

FxArgument readArgument(const FxJson& alternatives)
{
    const auto [tag, value] = onlyMember(alternatives);
    return readTagged(tag, value);
}

std::vector<FxArgument> readArguments(const FxJson& list)
{
    std::vector<FxArgument> arguments;
    std::ranges::transform(list, std::back_inserter(arguments), readArgument);
    return arguments;
}

/// `with_effects(token, operator, arguments...)` keeps a call in its place, as the order of our nodes does anyway.
void unwrapEffect(FxNode& node, const FxJson& inputs)
{
    if (node.target != "torch.ops.higher_order.with_effects" || node.inputs.size() < 2 || node.outputs.empty())
        return;
    node.target = inputs.at(1).at("arg").value("as_operator", "a method of an object");
    node.inputs.erase(node.inputs.begin(), node.inputs.begin() + 2);
    node.outputs.erase(node.outputs.begin());
}

FxGraph readFxGraph(const FxJson& graph)
{
    FxGraph read{readArguments(graph.at("inputs")), readArguments(graph.at("outputs"))};
    for (const FxJson& node : graph.at("nodes")) {
        const FxJson& metadata = node.at("metadata");
        read.nodes.push_back({node.at("target").get<std::string>(),
                              {},
                              readArguments(node.at("outputs")),
                              metadata.value("stack_trace", ""),
                              metadata.value("nn_module_stack", "")});
        for (const FxJson& input : node.at("inputs"))
            read.nodes.back().inputs.emplace_back(input.at("name").get<std::string>(), readArgument(input.at("arg")));
        unwrapEffect(read.nodes.back(), node.at("inputs"));
    }
    for (const auto& [name, meta] : graph.at("tensor_values").items())
        read.tensors[name] = readTensorFacts(meta);
    return read;
}

FxJson parseMember(const torch::Archive& archive, const std::string& name)
{
    const std::string text = archive.readText(name);
    limits::requireShallowJson(text);
    return FxJson::parse(text);
}

/// The tensors that the model holds, by key path.
class HeldTensors {
public:
    HeldTensors(const torch::Archive& archive, const std::string& model) : m_archive(archive)
    {
        for (const char* part : {"weights", "constants"}) {
            const std::string folder = fmt::format("data/{}/", part);
            const std::string config = fmt::format("{}{}_{}_config.json", folder, model, part);
            if (!archive.contains(config))
                fail("{} is missing. Files from before PyTorch 2.9 are not supported; export the model again", config);
            const FxJson entries = parseMember(archive, config).at("config");
            for (const auto& [key, entry] : entries.items())
                m_entries[key] = {folder, entry};
        }
    }

    InputRole roleOf(InputRole::Kind kind, const std::string& key)
    {
        const auto found = m_entries.find(key);
        if (found == m_entries.end())
            fail("the archive holds no tensor for {}", key);
        const auto& [folder, entry] = found->second;
        const FxJson& meta = entry.at("tensor_meta");
        const auto dtype = entry.at("use_pickle").get<bool>() ? std::nullopt : dtypeInSchema(meta.at("dtype"));
        if (!dtype)
            fail("{} is complex32, float8, quantized or a subclass of Tensor, which is not supported", key);
        const std::string member = folder + entry.at("path_name").get<std::string>();
        Tensor& storage = m_storages[member + std::string(dtypeName(*dtype))];
        if (!storage.defined()) {
            const bool isBigEndian = m_archive.contains("byteorder") && m_archive.readText("byteorder") == "big";
            storage = torch::decodeStorage(*dtype, m_archive.open(member), isBigEndian);
        }
        const std::optional<Layout> layout = readTensorFacts(meta).layout;
        if (!layout)
            fail("{} has no definite shape", key);
        const std::int64_t offset = sampledInteger(meta.at("storage_offset")).value_or(-1);
        return {kind, key, torch::viewOfStorage(storage, offset, layout->sizes, layout->strides),
                meta.at("requires_grad").get<bool>()};
    }

private:
    const torch::Archive& m_archive;
    std::map<std::string, std::pair<std::string, FxJson>> m_entries;
    std::map<std::string, Tensor> m_storages;
};

InputRole readInputRole(const FxJson& spec, HeldTensors& held)
{
    using Kind = InputRole::Kind;
    const auto [tag, fields] = onlyMember(spec);
    if (tag == "user_input" || tag == "constant_input")
        return {Kind::User};
    static const std::map<std::string_view, Kind> kinds{
        {"parameter", Kind::Parameter}, {"buffer", Kind::Buffer}, {"tensor_constant", Kind::Constant}};
    return kinds.contains(tag) ? held.roleOf(kinds.at(tag), fields.at(tag + "_name").get<std::string>()) : InputRole();
}

/// An archive may hold several programs, and torch.export.load takes the one named "model".
std::string chooseModel(const torch::Archive& archive)
{
    std::vector<std::string> models;
    for (const std::string& name : archive.names()) {
        if (name.starts_with("models/") && name.ends_with(".json"))
            models.push_back(name.substr(0, name.rfind('.')).substr(name.find('/') + 1));
    }
    if (models.empty())
        fail("it holds no exported program of PyTorch 2.9 or later; compiled packages and older files are not "
             "supported");
    if (models.size() > 1 && std::ranges::count(models, "model") == 0)
        fail("it holds {} programs, and none is named 'model'", models.size());
    return models.size() == 1 ? models.front() : "model";
}

std::optional<std::int64_t> boundOfRange(const FxJson& bound)
{
    return bound.is_number_integer() ? std::optional(bound.get<std::int64_t>()) : std::nullopt;
}

ExportedProgram readModel(const torch::Archive& archive, const std::string& model)
{
    constexpr int schema = 8;
    const FxJson whole = parseMember(archive, "models/" + model + ".json");
    if (const int major = whole.at("schema_version").at("major").get<int>(); major != schema)
        fail("version {} of torch.export's schema is not supported, only {}", major, schema);
    const FxJson& module = whole.at("graph_module");
    ExportedProgram program{readFxGraph(module.at("graph"))};
    for (const auto& [symbol, range] : whole.at("range_constraints").items())
        program.ranges[symbol] = {boundOfRange(range.at("min_val")), boundOfRange(range.at("max_val"))};
    program.guards = whole.value("guards_code", std::vector<std::string>());
    HeldTensors held(archive, model);
    for (const FxJson& spec : module.at("signature").at("input_specs"))
        program.roles.push_back(readInputRole(spec, held));
    const FxJson& outputSpecs = module.at("signature").at("output_specs");
    if (program.roles.size() != program.graph.inputs.size() || outputSpecs.size() != program.graph.outputs.size())
        fail("the program's signature does not fit its graph");
    for (std::size_t index = 0; index < outputSpecs.size(); ++index) {
        const auto [tag, fields] = onlyMember(outputSpecs.at(index));
        if (tag == "user_output" || tag == "loss_output") {
            program.outputs.push_back(program.graph.outputs[index]);
        } else if (tag == "buffer_mutation" || tag == "parameter_mutation") {
            const FxJson& keyPath = fields.at(tag == "buffer_mutation" ? "buffer_name" : "parameter_name");
            program.mutations.emplace_back(keyPath.get<std::string>(), program.graph.outputs[index]);
        }
    }
    return program;
}

} // namespace

ExportedProgram readProgram(const torch::Archive& archive)
{
    const std::string model = chooseModel(archive);
    try {
        ExportedProgram program = readModel(archive, model);
        if (const std::string samples = "data/sample_inputs/" + model + ".pt"; archive.contains(samples))
            addSamples(program, archive.open(samples));
        return program;
    } catch (const FxJson::exception& error) {
        fail("the exported program is damaged: {}", error.what());
    }
}

} // namespace backstep::exported
