"""What people call the columns of a judgement table, likeliest first. Case and punctuation do not count."""

QUERY = (
    *("query", "query_text", "query_string", "keywords", "keyword", "search_term", "search_terms"),
    *(
        "search_query",
        "search_phrase",
        "search_text",
        "user_query",
        "search",
        "question",
        "queries",
        "term",
        "q",
    ),
)
QUERY_ID = ("query_id", "qid", "topic_id", "topic", "question_id")
DOCUMENT = (
    *("doc_id", "document_id", "docno", "corpus_id", "product_id", "product_uid", "item_id", "sku", "asin"),
    *("result_id", "passage_id", "article_id", "pid", "did", "document", "doc", "id", "url"),
    *("product", "item", "result"),
)
FINAL_GRADE = (
    *("final_grade", "final_rating", "final_relevance", "final_label", "final_judgement", "final_judgment"),
    *("final_score", "final", "consensus"),
)
GRADE = (
    *FINAL_GRADE,
    *("grade", "relevance", "relevancy", "relevance_grade", "relevance_score", "judgement", "judgment"),
    *("rating", "esci_label", "label", "gain", "rel", "relevant", "is_relevant", "score"),
)
FILTER = ("fq", "filter_query")
# Columns that are neither a grade nor a rater, whatever they hold.
ASIDE = (
    *(
        "rank",
        "position",
        "doc_position",
        "iteration",
        "iter",
        "q0",
        "count",
        "id",
        "uid",
        "query_set",
        "title",
    ),
    *("name", "description", "text", "url", "note", "notes", "comment", "comments", "location", "date"),
    *("timestamp", "rater", "rater_id", "judge", "assessor", "annotator", "user", "user_id", "user_email"),
)
KNOWN = (*QUERY, *QUERY_ID, *DOCUMENT, *GRADE, *FILTER)
