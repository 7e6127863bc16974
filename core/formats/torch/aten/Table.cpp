#include "core/formats/torch/aten/Table.h"

#include "core/formats/torch/aten/table/DispatchForms.h"
#include "core/formats/torch/aten/table/Scientific.h"

namespace backstep::aten {

Table::Table()
{
    // Python's come first, so that `add` of two ints is an int.
    const std::initializer_list<std::pair<const char*, void (*)(Table&)>> families{
        {"python", addPythonNumbers},
        {"python", addPythonLists},
        {"python", addPythonObjects},
        {"activation", addActivations},
        {"arithmetic", addArithmetic},
        {"attention", addAttention},
        {"backward", addElementwiseBackward},
        {"backward", addLayerBackward},
        {"backward", addMovementBackward},
        {"comparison", addComparisons},
        {"complex", addComplex},
        {"conversion", addConversions},
        {"convolution", addConvolutions},
        {"creation", addCreation},
        {"Fourier transform", addFourier},
        {"creation", addWindowFunctions},
        {"function", addFunctions},
        {"function", addSpecialFunctions},
        {"indexing", addIndexing},
        {"indexing", addGroups},
        {"joining and splitting", addJoining},
        {"linear algebra", addLinearAlgebra},
        {"loss", addLosses},
        {"loss", addCtc},
        {"normalization", addNormalizations},
        {"norm and distance", addNorms},
        {"pooling", addPooling},
        {"random", addRandom},
        {"random", addDistributions},
        {"recurrent", addRecurrent},
        {"recurrent", addFusedRecurrent},
        {"reduction", addReductions},
        {"reduction", addStatistics},
        {"reduction", addCalculus},
        {"padding and resampling", addResampling},
        {"shape", addShapes},
        {"shape", addArrangements},
        {"slicing", addSlicing},
        {"sorting", addSorting},
    };
    for (const auto& [family, addFamily] : families) {
        m_family = family;
        addFamily(*this);
    }
}

const Table& Table::instance()
{
    static const Table table;
    return table;
}

void Table::insert(std::string_view names, const Overload& overload)
{
    for (const std::string_view name : piecesOf(names, ' '))
        m_entries[std::string(name)].push_back(overload);
}

void Table::add(std::string_view names, std::string_view signature, Lowering lowering)
{
    insert(names, {Signature(signature), std::move(lowering), m_family});
}

void Table::addView(std::string_view names, std::string_view signature, Lowering lowering, ViewInverse inverse)
{
    insert(names, {Signature(signature), std::move(lowering), m_family, true, inverse});
}

std::vector<TableEntry> listTable()
{
    std::vector<TableEntry> entries;
    for (const auto& [name, overloads] : Table::instance().entries()) {
        if (name.find('.') == std::string::npos)
            entries.push_back({name, overloads.back().family});
    }
    return entries;
}

} // namespace backstep::aten
