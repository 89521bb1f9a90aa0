from hea_core.papers.reproduce import PAPERS, reproduce_papers


def test_reproduce_papers_reports_partial_results_in_order(external_data_directory):
    reproduce_papers(list(PAPERS), ["headline", "shap"])  # A cached section reports only once.
    updates = []

    def record_progress(fraction, message, partial):
        updates.append((fraction, {paper: list(result) for paper, result in partial.items()}))

    reproduce_papers(list(PAPERS), ["headline", "shap"], record_progress)
    assert updates == [
        (0, {"film": [], "strength": []}),
        (0.25, {"film": ["headline"], "strength": []}),
        (0.5, {"film": ["headline"], "strength": ["headline"]}),
        (0.75, {"film": ["headline"], "strength": ["headline", "shap"]}),
    ]
