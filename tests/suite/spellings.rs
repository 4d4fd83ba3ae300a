//! An alias in other capitals, and with what apps add to it.

use futures_util::future::join_all;
use serde_json::json;
use shortstop_tests::deployment::{Deployment, Host};

async fn an_alias_is_reached_in_any_case_and_keeps_its_spellings_from_strangers(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (owner, stranger, visitor) =
        (&shortstop.admin, shortstop.account("Stranger").await.0, &shortstop.visitor);
    owner.link("SummerFest", json!({})).await;
    for typed in ["summerfest", "SUMMERFEST", "Summerfest"] {
        let row = json!({ "url": "example.org", "alias": typed });
        stranger.create(row.clone()).await.is_problem(409, "alias_taken");
        assert_eq!(
            stranger.post("/api/v1/import", json!({ "links": [row] })).await.is(200)["results"][0]["status"],
            409
        );
        visitor.get(&format!("/{typed}")).await.leads_to("https://example.com/SummerFest");
        assert_eq!(owner.codes(&format!("q={}/{typed}", shortstop.url)).await, ["SummerFest"]);
    }
    assert_eq!(shortstop.stats_after(owner, "/api/v1/links/SummerFest/stats", 3).await["clicks"], 3);

    owner.link("Summerfest", json!({})).await;
    shortstop.propagate();
    visitor.get("/Summerfest").await.leads_to("https://example.com/Summerfest");
    visitor.get("/SUMMERFEST").await.is(404);
    owner.link("summerfest", json!({})).await;
    visitor.get("/SUMMERFEST").await.leads_to("https://example.com/summerfest");
    visitor.get("/SummerFest").await.leads_to("https://example.com/SummerFest");
}

async fn letters_whose_capitals_lead_to_others_are_no_exception(host: Host) {
    let shortstop = Deployment::start(host).await;
    let stranger = shortstop.account("Stranger").await.0;
    for (alias, typed) in
        [("straße", "STRASSE"), ("ΝεοςΚοσμος", "ΝΕΟΣΚΟΣΜΟΣ"), ("ırmak", "IRMAK"), ("İzmir", "izmir")]
    {
        let link = shortstop.admin.link(alias, json!({})).await;
        for taken in [typed.to_owned(), typed.to_lowercase()] {
            stranger
                .create(json!({ "url": "example.org", "alias": taken }))
                .await
                .is_problem(409, "alias_taken");
        }
        shortstop.visitor.get(&format!("/{typed}")).await.leads_to(link["url"].as_str().unwrap());
    }
}

async fn of_racing_twins_all_go_to_one_owner(host: Host) {
    let shortstop = Deployment::start(host).await;
    let owners = [shortstop.admin.clone(), shortstop.account("Rival").await.0];
    let twin = |number: u32| -> String {
        "race"
            .chars()
            .zip(0..)
            .map(|(c, at)| if number >> at & 1 == 1 { c.to_ascii_uppercase() } else { c })
            .collect()
    };
    let create =
        |number| owners[number as usize % 2].create(json!({ "url": "example.com", "alias": twin(number) }));
    let statuses: Vec<_> = join_all((0..16).map(create)).await.iter().map(|reply| reply.status).collect();
    assert!(statuses == [201, 409].repeat(8) || statuses == [409, 201].repeat(8), "{statuses:?}");
}

async fn what_apps_add_to_a_link_reaches_it_and_counts_for_it(host: Host) {
    let shortstop = Deployment::start(host).await;
    let rows = ["sale", "R", "R&D"]
        .map(|alias| json!({ "alias": alias, "url": format!("https://example.com/{alias}") }));
    shortstop.admin.post("/api/v1/import", json!({ "links": rows })).await.is(200);
    let paths = "/sale%E2%80%8B /%EF%BB%BFsale /sa%C2%ADle /SALE%E2%80%8E /sale&utm_source=x /sale%3Futm_source=x /sale&q=c++";
    for path in paths.split(' ') {
        shortstop.visitor.get(path).await.leads_to("https://example.com/sale");
    }
    for path in ["/R&D", "/R&D&utm_source=x"] {
        shortstop.visitor.get(path).await.leads_to("https://example.com/R&D");
    }
    shortstop.visitor.get("/R&B").await.is(404);
    assert_eq!(shortstop.stats_after(&shortstop.admin, "/api/v1/links/sale/stats", 7).await["clicks"], 7);
}

on_both_hosts!(
    an_alias_is_reached_in_any_case_and_keeps_its_spellings_from_strangers,
    letters_whose_capitals_lead_to_others_are_no_exception,
    of_racing_twins_all_go_to_one_owner,
    what_apps_add_to_a_link_reaches_it_and_counts_for_it,
);
