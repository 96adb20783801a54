"""Repeated sampling: what one fit cannot show. Start at `runner.study`.

Each kind of study has a file in each of four folders:

    records/       its part of study.json
    conclusions/   the sentences that follow from those records
    kinds/         the experiment: one replicate, and the records that sum up all the replicates
    plots/         its figures, drawn from the records alone

A kind is listed in `study_request.KINDS`, `runner.EXPERIMENTS`, `saved.RESULTS` and `study_page.PLOTS`.
"""
