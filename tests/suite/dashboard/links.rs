//! Making, finding and editing links.

use futures_util::future::join_all;
use serde_json::{Value, json};
use shortstop_tests::deployment::{Deployment, Host};

use super::{PageForm, User, attribute, between, encoded, goes_to, shows};

async fn a_form_sent_twice_makes_one_link(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = User::admin(&shortstop).await;
    let form = PageForm::of(&admin.get("/app").await);
    let typed = form.with(&[("url", " example.com/a ")]);
    let replies = join_all((0..3).map(|_| admin.browser.submit("/app", &typed))).await;
    let [code] = &shortstop.admin.codes("").await[..] else { panic!("not one link") };
    replies.iter().for_each(|reply| goes_to(reply, &format!("/app?made={code}")));
    shows(&admin.get(&format!("/app?made={code}")).await, 200, "Expires in 30 days, on");

    // Going back and typing another URL, or opening the page again, is a new wish.
    admin.browser.submit("/app", &form.with(&[("url", "example.com/b")])).await;
    admin.fill("/app", &[("url", " example.com/a ")]).await;
    assert_eq!(shortstop.admin.codes("").await.len(), 3);

    // So is the same form, once its link is deleted or leads elsewhere.
    let mut code = code.clone();
    for change in [json!({ "deleted": true }), json!({ "url": "example.com/elsewhere" })] {
        shortstop.admin.edit(&code, change).await.is(200);
        let again = admin.browser.submit("/app", &typed).await;
        goes_to(&admin.browser.submit("/app", &typed).await, again.header("location"));
        code = again.header("location").replace("/app?made=", "");
        shortstop.visitor.get(&format!("/{code}")).await.leads_to("https://example.com/a");
    }
    shortstop.admin.edit(&code, json!({ "deleted": true })).await.is(200);
    let page = admin.get(&format!("/app?made={code}")).await.text();
    let card = between(&page, "Your new link", "</section>").unwrap();
    assert!(card.contains(">Deleted<") && card.contains("example.com/a<"), "{card}");
}

async fn a_refusal_stands_beside_its_field_and_keeps_the_rest(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = User::admin(&shortstop).await;
    shortstop.admin.link("taken", json!({})).await;
    for (field, value, status) in [
        ("url", "javascript:alert(1)", 400),
        ("alias", "taken", 409),
        ("expires_at", "2001-01-01T00:00", 400),
        ("starts_at", "soon", 400),
        ("max_clicks", "0", 400),
    ] {
        let rest = [("url", "example.com"), ("expires", "date"), ("expires_at", "2099-01-01T00:00")];
        let typed = [&[(field, value), ("password", " kept "), ("tags", "a, b")], &rest[..]].concat();
        let reply = admin.fill("/app", &typed).await;
        shows(&reply, status, &format!("<p id=\"{field}-note\" class=\"error\""));
        let form = PageForm::of(&reply);
        assert_eq!(
            [field, "password", "tags", "expires"].map(|name| form.get(name)),
            [value, " kept ", "a, b", "date"]
        );
    }
    assert_eq!(shortstop.admin.codes("").await, ["taken"]);
}

async fn times_are_read_and_shown_in_the_viewers_zone(host: Host) {
    let shortstop = Deployment::start(host).await;
    let mut admin = User::admin(&shortstop).await;
    let zone = admin.post("/app/zone?name=America%2FNew_York", &[]).await;
    let zone = zone.header("set-cookie").split(';').next().unwrap();
    admin.browser = admin.browser.with("cookie", &format!("{}; {zone}", admin.cookie));
    let times = [("starts_at", "2099-01-01T09:00"), ("expires", "date"), ("expires_at", "2099-07-01T09:00")];
    admin.fill("/app", &[&[("url", "example.com"), ("alias", "timed")], &times[..]].concat()).await;

    let link = shortstop.admin.get("/api/v1/links/timed").await.is(200);
    assert_eq!([&link["starts_at"], &link["expires_at"]], ["2099-01-01T14:00:00Z", "2099-07-01T13:00:00Z"]);
    shows(&admin.get("/app/links/timed").await, 200, "1 Jul 2099, 09:00");
    for (range, bars) in [("24h", 24), ("7d", 7), ("", 30), ("90d", 90), ("1y", 365)] {
        let page = admin.get(&format!("/app/overview?range={range}")).await;
        shows(&page, 200, "Time zone: America/New_York");
        // One more if the hour turns between choosing the range and reading it.
        assert!((bars..=bars + 1).contains(&page.text().matches("data-tip").count()), "{range}");
    }
}

async fn an_edit_changes_only_what_was_typed(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (api, admin, path) = (&shortstop.admin, User::admin(&shortstop).await, "/app/links/shared/edit");
    let rules = json!([{ "device": "ios", "country": ["DE", "AT"], "url": "https://example.com/ios?a&b" }]);
    let options = json!({ "tags": ["a"], "password": "secret", "max_clicks": 5, "forward_query": true, "rules": rules });
    api.link("shared", options).await;
    let form = PageForm::of(&admin.get(path).await);
    let meanwhile = json!({
        "url": "https://example.com/theirs", "tags": ["b"], "expires_in": "400d", "starts_at": "2001-01-01",
        "max_clicks": 9, "forward_query": false, "rules": [],
    });
    let mut expected = api.edit("shared", meanwhile).await.is(200);

    // A refusal in between must not make the form forget what it first showed.
    let refused = admin.browser.submit(path, &form.with(&[("title", &"x".repeat(1001))])).await;
    shows(&refused, 400, "This can have up to 1000 characters.");
    let saved = admin.browser.submit(path, &PageForm::of(&refused).with(&[("title", "Mine")])).await;
    goes_to(&saved, "/app/links/shared?done=saved");
    (expected["title"], expected["revision"]) = (json!("Mine"), json!(3));
    assert_eq!(api.get("/api/v1/links/shared").await.is(200), expected);

    admin.browser.submit(path, &form.with(&[("utm_source", "poster")])).await;
    let link = api.get("/api/v1/links/shared").await.is(200);
    assert_eq!(link["url"], "https://example.com/theirs?utm_source=poster");

    let cleared = ["title", "tags", "starts_at", "max_clicks"].map(|name| (name, ""));
    admin.fill(path, &[&cleared[..], &[("expires", "never"), ("remove_password", "on")]].concat()).await;
    let link = api.get("/api/v1/links/shared").await.is(200);
    assert_eq!(["title", "starts_at", "max_clicks", "expires_at"].map(|name| &link[name]), [&Value::Null; 4]);
    assert_eq!((&link["tags"], &link["protected"]), (&json!([]), &json!(false)));
}

async fn a_link_is_paused_deleted_and_brought_back(host: Host) {
    let shortstop = Deployment::start(host).await;
    let (admin, page) = (User::admin(&shortstop).await, "/app/links/menu");
    shortstop.admin.link("menu", json!({ "expires_in": "30d" })).await;
    for (action, visit) in [
        ("pause", 404),
        ("resume", 302),
        ("delete", 410),
        ("restore", 302),
        ("take-down", 410),
        ("lift", 302),
    ] {
        shows(&admin.get(page).await, 200, &format!("name=\"action\" value=\"{action}\""));
        goes_to(&admin.post(page, &[("action", action)]).await, &format!("{page}?done={action}"));
        shortstop.propagate();
        assert_eq!(shortstop.visitor.get("/menu").await.status, visit, "after {action}");
    }
    shows(&admin.get("/app/links/menu/history").await, 200, "Takedown lifted");
    let qr = admin.get("/app/links/menu/qr?format=png").await;
    assert_eq!(qr.body, shortstop.admin.get("/api/v1/links/menu/qr?format=png&size=1024").await.body);

    shortstop.remove_by_ttl("menu").await;
    shows(&admin.get(page).await, 200, "ended long ago");
    shows(&admin.get(page).await, 200, "<option value=\"\" selected>In 30 days");
    admin.fill(page, &[("action", "restore"), ("url", "example.com/again"), ("expires", "never")]).await;
    assert_eq!(shortstop.admin.get("/api/v1/links/menu").await.is(200)["expires_at"], Value::Null);
    shortstop.propagate();
    shortstop.visitor.get("/menu").await.leads_to("https://example.com/again");
}

async fn a_visit_reaches_the_chart_and_the_breakdowns(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = User::admin(&shortstop).await;
    shortstop.admin.link("seen", json!({})).await;
    shows(&admin.get("/app/links/seen").await, 200, "No clicks in this period");
    shortstop.visitor.with("referer", "https://news.example.org/<b>").get("/seen").await.is(302);
    shortstop.stats_after(&shortstop.admin, "/api/v1/links/seen/stats", 1).await;
    let page = admin.get("/app/links/seen?range=24h").await;
    for words in [":00: 1 click\"", "<bdi>news.example.org</bdi>", "<bdi>Chrome</bdi>"] {
        shows(&page, 200, words);
    }
}

async fn users_text_stays_text(host: Host) {
    const MARKUP: &str = "\"'><x-mark>";
    let shortstop = Deployment::start(host).await;
    let (api, admin) = (&shortstop.admin, User::admin(&shortstop).await);
    api.link("a", json!({ "url": "https://example.com/'?a='&lt;", "title": MARKUP, "tags": [MARKUP] })).await;
    shortstop.visitor.submit("/a+", &encoded(&[("note", MARKUP)])).await.is(200);
    api.put("/api/v1/links/a/takedown", json!({ "reason": MARKUP })).await.is(204);
    api.post("/api/v1/keys", json!({ "name": MARKUP })).await.is(201);
    let account = shortstop.account(MARKUP).await.1;

    let account = format!("/app/accounts/{}", account["id"].as_str().unwrap());
    let search = format!("/app?{}", encoded(&[("q", MARKUP), ("tag", MARKUP), ("done", MARKUP)]));
    let paths =
        ["/app", &search, "/app/links/a", "/app/links/a/edit", "/app/links/a/history", "/app/reports"];
    let mut pages =
        join_all(paths.iter().chain(&["/app/keys", "/app/accounts", &account]).map(|path| admin.get(path)))
            .await;
    pages.push(admin.fill("/app", &[("url", MARKUP), ("zone", MARKUP), ("once", MARKUP)]).await);
    pages.push(admin.post("/app/blocklist", &[("action", "block"), ("entries", MARKUP)]).await);
    pages.push(admin.upload("preview?name=a.csv", format!("url,title\nexample.com,{}", &MARKUP[1..])).await);
    for page in pages {
        let html = page.text();
        assert!(html.contains("&#39;&#62;&#60;x-mark&#62;") && !html.contains("<x-mark"), "{html}");
    }
}

async fn long_lists_are_paged_and_stay_light(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = User::admin(&shortstop).await;
    let (url, title) = (format!("https://example.com/{}", "x".repeat(8_000)), "t".repeat(1_000));
    let tags: Vec<_> = (0..32).map(|tag| format!("{tag:064}")).collect();
    let link = |number| json!({ "alias": format!("n{number}"), "url": url, "title": title, "tags": tags });
    shortstop
        .admin
        .post("/api/v1/batch", json!({ "links": (0..60).map(link).collect::<Vec<_>>() }))
        .await
        .is(200);

    let (mut next, mut listed) = (Some("/app?q=example.com&status=active".to_owned()), Vec::new());
    while let Some(path) = next {
        let html = admin.get(&path).await.text();
        assert!(html.contains("value=\"example.com\""), "the search is kept");
        listed.extend(
            html.split("data-link").skip(1).map(|row| between(row, "/app/links/", "\"").unwrap().to_owned()),
        );
        next = between(&html, "rel=\"next\"", ">").and_then(|tag| attribute(tag, "href"));
    }
    assert_eq!((listed.len(), &listed), (60, &shortstop.admin.codes("").await));

    // Nothing need compress a page, so it and its assets are weighed as they are sent.
    for path in
        ["/app", "/app/overview?range=1y", "/app/links/n1?range=1y", "/app/links/n1/edit", "/app/transfer"]
    {
        let page = admin.get(path).await;
        let (html, mut bytes) = (page.text(), page.body.len());
        for asset in html.split("/app/assets/").skip(1) {
            bytes += admin.get(&format!("/app/assets/{}", asset.split('"').next().unwrap())).await.body.len();
        }
        assert!(page.status == 200 && bytes < 100_000, "{path}: {} with {bytes} bytes", page.status);
    }
}

async fn undoing_an_edit_on_its_old_form_is_not_called_saved(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = User::admin(&shortstop).await;
    shortstop.admin.link("menu", json!({ "expires_at": null })).await;
    let account = format!("/app/accounts/{}", shortstop.account("Member").await.1["id"].as_str().unwrap());
    for (path, field, first, second) in [
        ("/app/links/menu/edit", "url", "https://example.com/menu", "https://example.com/b"),
        ("/app/links/menu/edit", "expires", "never", "1h"),
        (&account, "suspended", "", "on"),
        ("/app/domains/127.0.0.1", "root_redirect", "", "https://example.com/"),
    ] {
        let send = async |form: &PageForm, value: &str| {
            admin.browser.submit(path, &form.with(&[("action", "save"), (field, value)])).await
        };
        let old = PageForm::of(&admin.get(path).await);
        assert_eq!([send(&old, first).await.status, send(&old, second).await.status], [303; 2], "{field}");
        let fresh = send(&old, first).await;
        shows(&fresh, 409, "Nothing was saved");
        assert_eq!(send(&PageForm::of(&fresh), first).await.status, 303, "{field}");
        assert_eq!(send(&old, first).await.status, 303, "{field} is not as it first was");
    }

    // A new password is a change, however old the rest of the form is.
    let old = PageForm::of(&admin.get("/app/links/menu/edit").await);
    shortstop.admin.edit("menu", json!({ "title": "Theirs" })).await.is(200);
    admin.browser.submit("/app/links/menu/edit", &old.with(&[("password", " ")])).await.is(303);
}

async fn every_lifetime_counts_from_a_later_start(host: Host) {
    let shortstop = Deployment::start(host).await;
    let admin = User::admin(&shortstop).await;
    let end = async |code: &str| {
        shortstop.admin.get(&format!("/api/v1/links/{code}")).await.is(200)["expires_at"].take()
    };
    for (alias, expires, expected) in
        [("a", "30d", "2099-01-31T00:00:00Z"), ("b", "7d", "2099-01-08T00:00:00Z")]
    {
        let typed = [
            ("url", "example.com"),
            ("alias", alias),
            ("starts_at", "2099-01-01T00:00"),
            ("expires", expires),
        ];
        admin.fill("/app", &typed).await;
        assert_eq!(end(alias).await, expected);
    }
    admin.fill("/app/links/a/edit", &[("expires", "1d")]).await;
    assert_eq!(end("a").await, "2099-01-02T00:00:00Z");
    admin
        .upload("import?name=a.csv&expires=1h", "url,starts_at\nhttps://example.com/c,2099-01-01\n")
        .await
        .is(200);
    assert_eq!(end(&shortstop.admin.codes("q=example.com/c").await[0]).await, "2099-01-01T01:00:00Z");
}

async fn the_qr_code_comes_with_its_risks_and_a_step_that_keeps_the_link(host: Host) {
    let shortstop = Deployment::start(host).await;
    let user = User::admin(&shortstop).await;
    shortstop.admin.link("a", json!({ "expires_in": "7d", "rules": [{ "url": "example.org" }] })).await;
    let page = user.get("/app/links/a").await;
    for words in ["A printed code will stop working in", "Keep it for good", "No phone can open this code"] {
        shows(&page, 200, words);
    }
    goes_to(&user.post("/app/links/a", &[("action", "keep")]).await, "/app/links/a?done=keep");
    assert!(shortstop.admin.get("/api/v1/links/a").await.is(200)["expires_at"].is_null());
    assert!(!user.get("/app/links/a").await.text().contains("A printed code"));
    shows(
        &user.fill("/app/links/a/edit", &[("url", "example.net")]).await,
        400,
        "send every visitor elsewhere",
    );
}

on_both_hosts!(
    the_qr_code_comes_with_its_risks_and_a_step_that_keeps_the_link,
    a_form_sent_twice_makes_one_link,
    a_refusal_stands_beside_its_field_and_keeps_the_rest,
    times_are_read_and_shown_in_the_viewers_zone,
    an_edit_changes_only_what_was_typed,
    a_link_is_paused_deleted_and_brought_back,
    a_visit_reaches_the_chart_and_the_breakdowns,
    users_text_stays_text,
    long_lists_are_paged_and_stay_light,
    undoing_an_edit_on_its_old_form_is_not_called_saved,
    every_lifetime_counts_from_a_later_start,
);
