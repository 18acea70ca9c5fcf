"""A small shop's collection, with handlers of the kinds that production has."""

import itertools
import json
import random

import requests

from tuner.judgements import Query

WORDS = ["red", "blue", "green", "black", "wool", "silk", "cotton", "shoe", "boot", "coat", "hat", "belt"]
EDISMAX = '<str name="defType">edismax</str><str name="qf">title body</str>'

_SCHEMA = """<schema name="shop" version="1.6">
  <uniqueKey>sku</uniqueKey>
  <fieldType name="string" class="solr.StrField" docValues="true"/>
  <fieldType name="long" class="solr.LongPointField" docValues="true"/>
  <fieldType name="whole" class="solr.TrieLongField"/>
  <fieldType name="date" class="solr.DatePointField" docValues="true"/>
  <fieldType name="text" class="solr.TextField"><analyzer>
    <tokenizer class="solr.StandardTokenizerFactory"/><filter class="solr.LowerCaseFilterFactory"/>
  </analyzer></fieldType>
  <field name="sku" type="{key_type}" indexed="true" stored="true"/>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <field name="title" type="text" indexed="true" stored="true"/>
  <field name="body" type="text" indexed="true" stored="true"/>
  <field name="unused" type="text" indexed="true" stored="true"/>
  <field name="shelf" type="string" indexed="true" stored="true"/>
  <field name="sold" type="long" indexed="true" stored="true"/>
  <field name="added" type="date" indexed="true" stored="true"/>
  <dynamicField name="*_tags" type="string" indexed="true" stored="true" multiValued="true"/>
</schema>"""

_CONFIG = """<config>
  <luceneMatchVersion>9.0</luceneMatchVersion>
  <updateHandler class="solr.DirectUpdateHandler2"><updateLog/></updateHandler>
  {}
</config>"""


def handler(name, defaults=EDISMAX, appends="", invariants="", attributes="", more=""):
    lists = {"defaults": defaults, "appends": appends, "invariants": invariants}
    body = "".join(f'<lst name="{kind}">{content}</lst>' for kind, content in lists.items() if content)
    return (
        f'<requestHandler name="{name}" class="solr.SearchHandler" {attributes}>{body}{more}</requestHandler>'
    )


def strs(**params):
    return "".join(
        f'<str name="{name}">{one}</str>'
        for name, value in params.items()
        for one in (value if isinstance(value, list) else [value])
    )


def write_configset(folder, config, paramsets=None, key_type="string"):
    conf = folder / "conf"
    conf.mkdir(parents=True)
    (conf / "managed-schema.xml").write_text(_SCHEMA.format(key_type=key_type))
    (conf / "solrconfig.xml").write_text(_CONFIG.format(config))
    if paramsets:
        (conf / "params.json").write_text(json.dumps({"params": paramsets}))
    return folder


def products(count=300):
    draw = random.Random(0)
    return [
        {
            "sku": str(number),
            "title": " ".join(draw.sample(WORDS, draw.randint(2, 4))),
            "body": " ".join(draw.choices(WORDS, k=draw.randint(4, 20))),
            "shelf": "abc"[number % 3],
            "sold": draw.randint(0, 1000),
            "added": f"20{draw.randint(10, 25)}-01-01T00:00:00Z",
            "shop_tags": ["new", "sale"],
        }
        for number in range(count)
    ]


def query(text, **more):
    return Query(text, text, **more)


def plain_search(url, text, auth=None, **params):
    """The top ten as (id, score), asked for as an application would, with none of tuner's code."""
    request = {"q": text, "fl": "sku,score", "rows": 10, "wt": "json", **params}
    response = requests.post(url, data=request, auth=auth, timeout=30)
    response.raise_for_status()
    return [(str(found["sku"]), found["score"]) for found in response.json()["response"]["docs"]]


def write_judgements(path):
    """Thirty queries, to each of which the products with both words in their title are relevant."""
    rows = [
        f"{' '.join(pair)},{found['sku']},1\n"
        for pair in list(itertools.combinations(WORDS, 2))[:30]
        for found in products()
        if set(pair) <= set(found["title"].split())
    ]
    path.write_text("query,doc_id,grade\n" + "".join(rows))
    return path
