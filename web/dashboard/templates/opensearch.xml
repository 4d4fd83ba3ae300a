<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>go</ShortName>
  <Description>Open a short link by its code</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image width="16" height="16" type="image/svg+xml">{{ base_url }}{{ crate::assets::url("icon.svg") }}</Image>
  <Url type="text/html" method="get" template="{{ base_url }}/app/go?q={searchTerms}"/>
</OpenSearchDescription>
