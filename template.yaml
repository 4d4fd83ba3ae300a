AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Shortstop, a URL shortener

# docs/deploying.md explains each one. A deploy that names no value for one keeps the stack's own.
Parameters:
  # Not a CommaDelimitedList: what a rule makes of an empty list is not documented.
  DomainNames:
    Type: String
    Default: ""
    AllowedPattern: "^$|^([a-z0-9-]+[.])+[a-z0-9-]+(, ?([a-z0-9-]+[.])+[a-z0-9-]+)*$"
    ConstraintDescription: must be host names in lower-case ASCII (punycode), without https://, and with commas between them
    Description: Optional. Your short domains, the default one first, in ASCII (punycode) form
  CertificateArn:
    Type: String
    Default: ""
    AllowedPattern: "^$|^arn:[^:]+:acm:us-east-1:.+"
    ConstraintDescription: must be the ARN of an ACM certificate in us-east-1, wherever the stack is
    Description: With DomainNames. An ACM certificate in us-east-1 that covers them all
  HostedZoneId:
    Type: String
    Default: ""
    AllowedPattern: "^[A-Z0-9]*$"
    ConstraintDescription: must be a zone's id, such as Z0123456789ABCDEFGHIJ
    Description: Optional. A Route 53 zone in which to point the first domain at the distribution
  WebAclArn:
    Type: String
    Default: ""
    AllowedPattern: "^$|^arn:[^:]+:wafv2:us-east-1:[0-9]+:global/webacl/.+"
    ConstraintDescription: must be the ARN of a web ACL with CloudFront scope
    Description: Optional. A WAF web ACL with CloudFront scope
  AlarmEmail:
    Type: String
    Default: ""
    Description: Optional. Where alarms are sent
  CloudWatchDashboard:
    Type: String
    Default: disabled
    AllowedValues: [enabled, disabled]
    Description: Graphs of traffic, latency and errors, for $3 a month
  RequestsPerSecond:
    Type: Number
    Default: 2500
    MinValue: 1
    Description: The gateway's throttle for each route. Redirects that CloudFront has cached do not count
  AccessLogs:
    Type: String
    Default: enabled
    AllowedValues: [enabled, disabled]
    Description: Clicks are counted from these. This stack cannot have them in an opt-in region
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [7, 14, 30, 90, 365]
  CodeStrategy:
    Type: String
    Default: random
    AllowedValues: [random, counter, hash]
  CodeLength:
    Type: Number
    Default: 7
    AllowedValues: [6, 7, 8, 9, 10, 11, 12]
  DefaultExpiry:
    Type: String
    Default: 30d
    AllowedPattern: "^([1-9][0-9]{0,3}[mhdw]|never)$"
    ConstraintDescription: must be a period such as 12h, 30d or 2w, or never
    Description: For links that state none, such as 30d, or never
  Retention:
    Type: String
    Default: 731d
    AllowedPattern: "^([1-9][0-9]{0,3}[dw]|never)$"
    ConstraintDescription: must be a period such as 731d or 52w, or never
    Description: How long until history and daily statistics are removed, or never
  LinksPerHour:
    Type: String
    Default: "200000"
    AllowedPattern: "^[0-9]{1,15}$"
    ConstraintDescription: must be a whole number
    Description: For accounts with no limit of their own
  WebRiskSecretName:
    Type: String
    Default: ""
    Description: Optional. The name of a Secrets Manager secret whose text is a Google Web Risk API key
  GeoIpLayerArn:
    Type: String
    Default: ""
    Description: Optional. A Lambda layer that holds a MaxMind-format file named geoip.mmdb
  OriginSecretSerialA:
    Type: String
    Default: "1"
    AllowedPattern: "^[0-9]{1,9}$"
    ConstraintDescription: must be a whole number
    Description: Raise it to replace the first secret that CloudFront sends to the functions. Raise one at a time
  OriginSecretSerialB:
    Type: String
    Default: "1"
    AllowedPattern: "^[0-9]{1,9}$"
    ConstraintDescription: must be a whole number
    Description: Raise it to replace the second secret that CloudFront sends to the functions. Raise one at a time
  RestoredTableSuffix:
    Type: String
    Default: ""
    AllowedPattern: "^[A-Za-z0-9_.-]{0,40}$"
    Description: Leave empty. After a restore, what the restored table's name adds to the name of the stack's own

Rules:
  DomainsNeedACertificate:
    RuleCondition: !Equals [!Ref CertificateArn, ""]
    Assertions:
      - Assert: !Equals [!Ref DomainNames, ""]
        AssertDescription: DomainNames needs CertificateArn
  # Without this an update that left out the names would take every printed link off the air.
  ACertificateOrZoneNeedsDomains:
    RuleCondition: !Equals [!Ref DomainNames, ""]
    Assertions:
      - Assert: !And [!Equals [!Ref CertificateArn, ""], !Equals [!Ref HostedZoneId, ""]]
        AssertDescription: CertificateArn and HostedZoneId need DomainNames
  # Otherwise the distribution fails late, and the rollback leaves the protected table behind.
  AccessLogsNeedADefaultRegion:
    RuleCondition: !Equals [!Ref AccessLogs, enabled]
    Assertions:
      - Assert: !Contains
          - [ap-northeast-1, ap-northeast-2, ap-northeast-3, ap-south-1, ap-southeast-1, ap-southeast-2,
             ca-central-1, eu-central-1, eu-north-1, eu-west-1, eu-west-2, eu-west-3, sa-east-1,
             us-east-1, us-east-2, us-west-1, us-west-2]
          - !Ref AWS::Region
        AssertDescription: >-
          This stack cannot have access logs in an opt-in region.
          Choose another region, or set AccessLogs to disabled and do without click counts

Conditions:
  HasDomain: !Not [!Equals [!Ref DomainNames, ""]]
  HasCertificate: !Not [!Equals [!Ref CertificateArn, ""]]
  HasZone: !And [!Condition HasDomain, !Not [!Equals [!Ref HostedZoneId, ""]]]
  HasWebAcl: !Not [!Equals [!Ref WebAclArn, ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasWebRisk: !Not [!Equals [!Ref WebRiskSecretName, ""]]
  HasGeoIp: !Not [!Equals [!Ref GeoIpLayerArn, ""]]
  HasDashboard: !Equals [!Ref CloudWatchDashboard, enabled]
  HasAccessLogs: !Equals [!Ref AccessLogs, enabled]
  InUsEast1: !Equals [!Ref AWS::Region, us-east-1]
  UsesV2Logs: !And [!Condition HasAccessLogs, !Condition InUsEast1]
  UsesLegacyLogs: !And [!Condition HasAccessLogs, !Not [!Condition InUsEast1]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    # Or arm64. Not a parameter, for which a build and a deploy could be given different values.
    Architectures: [x86_64]
    MemorySize: 1024
    Timeout: 29
    LoggingConfig:
      LogGroup: !Ref FunctionLogs
    Environment:
      Variables:
        SHORTSTOP_TABLE: !Sub "${Table}${RestoredTableSuffix}"
        SHORTSTOP_BUCKET: !Ref FileBucket
        SHORTSTOP_ORIGIN_SECRET: !Sub "{{resolve:secretsmanager:${OriginSecretA}}},{{resolve:secretsmanager:${OriginSecretB}}}"
        SHORTSTOP_CODE_STRATEGY: !Ref CodeStrategy
        SHORTSTOP_CODE_LENGTH: !Ref CodeLength
        SHORTSTOP_DEFAULT_EXPIRY: !Ref DefaultExpiry
        SHORTSTOP_RETENTION: !Ref Retention
        SHORTSTOP_LINKS_PER_HOUR: !Ref LinksPerHour
        SHORTSTOP_ACCESS_LOGS: !Ref AccessLogs
        # Empty means AWS itself. `sam local` can override only what is declared.
        AWS_ENDPOINT_URL: ""

Resources:
  # Storage

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: list_group, AttributeType: S }
        - { AttributeName: list_order, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: by-owner
          KeySchema:
            - { AttributeName: list_group, KeyType: HASH }
            - { AttributeName: list_order, KeyType: RANGE }
          Projection:
            ProjectionType: ALL
      TimeToLiveSpecification:
        AttributeName: ttl
        Enabled: true

  # The column files that the table's manifests name.
  FileBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  # Either shows the functions that a request came through CloudFront, so one can change while the other holds.
  # CloudFormation reads a secret again only when its ARN changes, as it does with a new name.
  OriginSecretA:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub
        - "shortstop-${Id}-origin-a${OriginSecretSerialA}"
        - Id: !Select [2, !Split [/, !Ref AWS::StackId]]
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  OriginSecretB:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub
        - "shortstop-${Id}-origin-b${OriginSecretSerialB}"
        - Id: !Select [2, !Split [/, !Ref AWS::StackId]]
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  # Functions. A transaction is authorised by the actions of its items.

  HttpApi:
    Type: AWS::Serverless::HttpApi
    Properties:
      StageName: $default
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RequestsPerSecond
        # With the default rate, the account's quota in the regions that have the lowest.
        ThrottlingBurstLimit: 1250

  RedirectFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: redirect }
    Properties:
      CodeUri: functions/redirect
      MemorySize: 512
      Timeout: 6
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}"
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["link#*", "paths#*", "block#*", domains]
      Events:
        # The $default route: GET and HEAD of a code, the root, a trailing slash, and whatever else no route takes.
        # The gateway can refuse a "/{code}" beside "/{proxy+}", as two variables at one level.
        Visit:
          Type: HttpApi
          Properties: { ApiId: !Ref HttpApi }

  CreateFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: create }
    Properties:
      CodeUri: functions/create
      Environment:
        Variables:
          SHORTSTOP_WEB_RISK_KEY: !If [HasWebRisk, !Sub "{{resolve:secretsmanager:${WebRiskSecretName}}}", ""]
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:ConditionCheckItem, dynamodb:PutItem, dynamodb:Query]
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}"
            # A repeated request is answered with its link's clicks.
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub "${FileBucket.Arn}/*"
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt FileBucket.Arn
      Events:
        Link:
          Type: HttpApi
          Properties: { ApiId: !Ref HttpApi, Method: POST, Path: /api/v1/links }
        Batch:
          Type: HttpApi
          Properties: { ApiId: !Ref HttpApi, Method: POST, Path: /api/v1/batch }
        Import:
          Type: HttpApi
          Properties: { ApiId: !Ref HttpApi, Method: POST, Path: /api/v1/import }

  ListFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: list }
    Properties:
      CodeUri: functions/list
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}"
            - Effect: Allow
              Action: [dynamodb:Query]
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}/index/by-owner"
            # When a key was last used, and that a catalog is behind.
            - Effect: Allow
              Action: [dynamodb:PutItem]
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}"
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["key-use#*", catalog-updates]
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub "${FileBucket.Arn}/*"
            # Without it a missing file is "access denied", and would never be rebuilt.
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt FileBucket.Arn
      Events:
        List:
          Type: HttpApi
          Properties: { ApiId: !Ref HttpApi, Method: GET, Path: /api/v1/links }

  ManageFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: manage }
    Properties:
      CodeUri: functions/manage
      Environment:
        Variables:
          SHORTSTOP_WEB_RISK_KEY: !If [HasWebRisk, !Sub "{{resolve:secretsmanager:${WebRiskSecretName}}}", ""]
      Policies:
        - Statement:
            - Effect: Allow
              Action:
                - dynamodb:BatchGetItem
                - dynamodb:BatchWriteItem
                - dynamodb:ConditionCheckItem
                - dynamodb:DeleteItem
                - dynamodb:PutItem
                - dynamodb:Query
                - dynamodb:Scan
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}"
            - Effect: Allow
              Action: [dynamodb:Query]
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}/index/by-owner"
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub "${FileBucket.Arn}/*"
            # A move or an erasure changes a log's totals.
            - Effect: Allow
              Action: [s3:PutObject]
              Resource: !Sub "${FileBucket.Arn}/clicks/*"
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt FileBucket.Arn
      Events:
        Api:
          Type: HttpApi
          Properties: { ApiId: !Ref HttpApi, Method: ANY, Path: "/api/{proxy+}" }
        DashboardHome:
          Type: HttpApi
          Properties: { ApiId: !Ref HttpApi, Method: ANY, Path: /app }
        Dashboard:
          Type: HttpApi
          Properties: { ApiId: !Ref HttpApi, Method: ANY, Path: "/app/{proxy+}" }
        VisitorForm:
          Type: HttpApi
          Properties: { ApiId: !Ref HttpApi, Method: POST, Path: "/{proxy+}" }

  JobsFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: jobs }
    Properties:
      CodeUri: functions/jobs
      Timeout: 120
      Environment:
        Variables:
          SHORTSTOP_WEB_RISK_KEY: !If [HasWebRisk, !Sub "{{resolve:secretsmanager:${WebRiskSecretName}}}", ""]
      # The next minute's run is the retry.
      EventInvokeConfig:
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 60
      Policies:
        - Statement:
            - Effect: Allow
              Action:
                - dynamodb:BatchGetItem
                - dynamodb:ConditionCheckItem
                - dynamodb:DeleteItem
                - dynamodb:PutItem
                - dynamodb:Query
                - dynamodb:Scan
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}"
            - Effect: Allow
              Action: [dynamodb:Query]
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}/index/by-owner"
            - Effect: Allow
              Action: [s3:DeleteObject, s3:GetObject, s3:PutObject]
              Resource: !Sub "${FileBucket.Arn}/*"
            - Effect: Allow
              Action: [s3:ListBucket]
              Resource: !GetAtt FileBucket.Arn
      Events:
        EachMinute:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)

  ClicksFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: clicks }
    Properties:
      CodeUri: functions/clicks
      Timeout: 900
      Layers: !If [HasGeoIp, [!Ref GeoIpLayerArn], !Ref AWS::NoValue]
      Environment:
        Variables:
          SHORTSTOP_GEOIP: !If [HasGeoIp, /opt/geoip.mmdb, ""]
      EventInvokeConfig:
        MaximumRetryAttempts: 2
        DestinationConfig:
          OnFailure:
            Type: SQS
            Destination: !GetAtt FailedLogs.Arn
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:Query]
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}"
            # It takes back the promise to remove a file, once the journal names that.
            - Effect: Allow
              Action: [dynamodb:DeleteItem]
              Resource: !Sub "${Table.Arn}${RestoredTableSuffix}"
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: [disposals]
            - Effect: Allow
              Action: [s3:PutObject]
              Resource: !Sub "${FileBucket.Arn}/clicks/journal/*"
            # By name, since a reference to the bucket would be a dependency cycle.
            - Effect: Allow
              Action: [s3:GetObject]
              Resource: !Sub
                - "arn:${AWS::Partition}:s3:::shortstop-logs-${Id}/*"
                - Id: !Select [2, !Split [/, !Ref AWS::StackId]]
      Events:
        LogDelivered:
          Type: S3
          Properties:
            Bucket: !Ref AccessLogBucket
            Events: s3:ObjectCreated:*

  FunctionLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # CloudFront

  ViewerRequestFunction:
    Type: AWS::CloudFront::Function
    # In an update, whatever reads a header is there before whatever relies on it.
    DependsOn: [CreateFunction, ListFunction, ManageFunction, RedirectFunction]
    Properties:
      Name: !Sub ["shortstop-${Id}", { Id: !Select [2, !Split [/, !Ref AWS::StackId]] }]
      AutoPublish: true
      FunctionConfig:
        Comment: Declines prefetches, and passes on the host, path and query, which the gateway may replace, decode or refuse
        Runtime: cloudfront-js-2.0
      FunctionCode: |
        function forHeader(text) {
          return { value: text.replace(/[^!$-;=?-~]+/g, encodeURIComponent) };
        }
        function isPrefetch(request) {
          return /^(GET|HEAD)$/.test(request.method) && ['sec-purpose', 'purpose', 'x-purpose', 'x-moz'].some(function (name) {
            return request.headers[name] && /^pre(fetch|view)/.test(request.headers[name].value);
          });
        }
        function handler(event) {
          var request = event.request;
          var path = request.uri;
          var isVisit = !/^\/(api\/|app\/|app$)/.test(path);
          // Here, since a cached redirect would be logged as a click. The browser asks again for the real visit.
          if (isVisit && isPrefetch(request)) {
            return {
              statusCode: 419,
              statusDescription: 'Purpose Declined',
              headers: { 'cache-control': { value: 'no-store' }, 'content-type': { value: 'text/html; charset=utf-8' } },
              body: { encoding: 'text', data: '<!doctype html><title>Open link</title><a href="">Open link</a>' }
            };
          }
          request.headers['x-shortstop-host'] = { value: request.headers.host.value.toLowerCase() };
          request.headers['x-shortstop-path'] = forHeader(path);
          request.headers['x-shortstop-query'] = forHeader('?' + (request.rawQueryString() || ''));
          // Sent twice, a long query would pass the gateway's 10,240 bytes. A visit's is kept back by its policy.
          if (!isVisit) request.querystring = {};
          // Logs may record this path, so it must still name the same code.
          request.uri = path.replace(/[^\w!$%&'()*+,.\/:;=@~-]+|%(?![0-9A-Fa-f]{2})/g, encodeURIComponent);
          // The gateway answers these two itself. A full stop gets past it, and is no part of a code.
          if (path === '/ping' || path === '/sping') request.uri += '.';
          return request;
        }

  VisitCachePolicy:
    Type: AWS::CloudFront::CachePolicy
    Properties:
      CachePolicyConfig:
        Name: !Sub ["shortstop-${Id}", { Id: !Select [2, !Split [/, !Ref AWS::StackId]] }]
        Comment: The origin alone decides what is kept. The maximum also bounds stale serving
        MinTTL: 0
        DefaultTTL: 0
        MaxTTL: 300
        ParametersInCacheKeyAndForwardedToOrigin:
          EnableAcceptEncodingGzip: false
          CookiesConfig: { CookieBehavior: none }
          QueryStringsConfig: { QueryStringBehavior: none }
          HeadersConfig:
            HeaderBehavior: whitelist
            Headers: [x-shortstop-host, x-shortstop-path]

  VisitRequestPolicy:
    Type: AWS::CloudFront::OriginRequestPolicy
    DependsOn: ViewerRequestFunction
    Properties:
      OriginRequestPolicyConfig:
        Name: !Sub ["shortstop-${Id}", { Id: !Select [2, !Split [/, !Ref AWS::StackId]] }]
        Comment: Not in the cache key, so any answer that depends on these is no-store
        CookiesConfig: { CookieBehavior: none }
        QueryStringsConfig: { QueryStringBehavior: none }
        HeadersConfig:
          HeaderBehavior: whitelist
          Headers:
            - Accept-Language
            - CloudFront-Viewer-Address
            - CloudFront-Viewer-Country
            - Content-Type
            - User-Agent
            - x-shortstop-query

  Distribution:
    Type: AWS::CloudFront::Distribution
    Properties:
      DistributionConfig:
        Enabled: true
        Comment: !Ref AWS::StackName
        HttpVersion: http2and3
        IPV6Enabled: true
        Aliases: !If [HasDomain, !Split [",", !Join ["", !Split [" ", !Ref DomainNames]]], !Ref AWS::NoValue]
        ViewerCertificate: !If
          - HasCertificate
          - AcmCertificateArn: !Ref CertificateArn
            SslSupportMethod: sni-only
            MinimumProtocolVersion: TLSv1.2_2021
          - CloudFrontDefaultCertificate: true
        WebACLId: !If [HasWebAcl, !Ref WebAclArn, !Ref AWS::NoValue]
        Logging: !If
          - UsesLegacyLogs
          - { Bucket: !GetAtt AccessLogBucket.DomainName, IncludeCookies: false }
          - !Ref AWS::NoValue
        Origins:
          - Id: gateway
            DomainName: !Sub "${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}"
            ConnectionAttempts: 2
            ConnectionTimeout: 2
            CustomOriginConfig:
              OriginProtocolPolicy: https-only
              OriginSSLProtocols: [TLSv1.2]
              OriginKeepaliveTimeout: 60
              OriginReadTimeout: 30
            OriginCustomHeaders:
              - HeaderName: x-shortstop-origin
                HeaderValue: !Sub "{{resolve:secretsmanager:${OriginSecretA}}},{{resolve:secretsmanager:${OriginSecretB}}}"
        DefaultCacheBehavior:
          TargetOriginId: gateway
          ViewerProtocolPolicy: redirect-to-https
          AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
          CachePolicyId: !Ref VisitCachePolicy
          OriginRequestPolicyId: !Ref VisitRequestPolicy
          FunctionAssociations:
            - { EventType: viewer-request, FunctionARN: !GetAtt ViewerRequestFunction.FunctionARN }
        # The managed policies are CachingDisabled (4135ea2d) and AllViewerExceptHostHeader (b689b0a8).
        # "/app*" would also take the link /apple.
        CacheBehaviors:
          - PathPattern: /api/*
            TargetOriginId: gateway
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
            FunctionAssociations:
              - { EventType: viewer-request, FunctionARN: !GetAtt ViewerRequestFunction.FunctionARN }
          - PathPattern: /app
            TargetOriginId: gateway
            ViewerProtocolPolicy: redirect-to-https
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
            FunctionAssociations:
              - { EventType: viewer-request, FunctionARN: !GetAtt ViewerRequestFunction.FunctionARN }
          - PathPattern: /app/*
            TargetOriginId: gateway
            ViewerProtocolPolicy: redirect-to-https
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
            FunctionAssociations:
              - { EventType: viewer-request, FunctionARN: !GetAtt ViewerRequestFunction.FunctionARN }
        # The default would keep a 404 for a link that is about to be made, and a 503 after an outage.
        CustomErrorResponses:
          - { ErrorCode: 400, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 403, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 404, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 405, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 414, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 500, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 501, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 502, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 503, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 504, ErrorCachingMinTTL: 0 }

  DomainRecords:
    Type: AWS::Route53::RecordSetGroup
    Condition: HasZone
    Properties:
      HostedZoneId: !Ref HostedZoneId
      # Z2FDTNDATAQYW2 is the zone of every CloudFront distribution.
      RecordSets:
        - Name: !Select [0, !Split [",", !Ref DomainNames]]
          Type: A
          AliasTarget: { DNSName: !GetAtt Distribution.DomainName, HostedZoneId: Z2FDTNDATAQYW2 }
        - Name: !Select [0, !Split [",", !Ref DomainNames]]
          Type: AAAA
          AliasTarget: { DNSName: !GetAtt Distribution.DomainName, HostedZoneId: Z2FDTNDATAQYW2 }

  # Access logs: the only place that holds visitors' addresses.

  AccessLogBucket:
    Type: AWS::S3::Bucket
    # A bucket that holds logs cannot be deleted. It empties itself in a week.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Sub ["shortstop-logs-${Id}", { Id: !Select [2, !Split [/, !Ref AWS::StackId]] }]
      # Legacy logs are delivered by ACL. Once CloudFront has added its grant, S3 refuses to turn ACLs off.
      OwnershipControls:
        Rules:
          - ObjectOwnership: !If [InUsEast1, BucketOwnerEnforced, BucketOwnerPreferred]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - { Status: Enabled, ExpirationInDays: 7 }

  AccessLogBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: UsesV2Logs
    Properties:
      Bucket: !Ref AccessLogBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: delivery.logs.amazonaws.com }
            Action: s3:PutObject
            Resource: !Sub "${AccessLogBucket.Arn}/*"
            Condition:
              StringEquals: { aws:SourceAccount: !Ref AWS::AccountId }
              ArnLike: { aws:SourceArn: !GetAtt LogSource.Arn }

  LogSource:
    Type: AWS::Logs::DeliverySource
    Condition: UsesV2Logs
    Properties:
      Name: !Sub "shortstop-${Distribution}"
      LogType: ACCESS_LOGS
      ResourceArn: !Sub "arn:${AWS::Partition}:cloudfront::${AWS::AccountId}:distribution/${Distribution}"

  LogDestination:
    Type: AWS::Logs::DeliveryDestination
    Condition: UsesV2Logs
    Properties:
      Name: !Sub "shortstop-${Distribution}"
      DestinationResourceArn: !GetAtt AccessLogBucket.Arn
      OutputFormat: w3c

  LogDelivery:
    Type: AWS::Logs::Delivery
    Condition: UsesV2Logs
    DependsOn: AccessLogBucketPolicy
    Properties:
      DeliverySourceName: !Ref LogSource
      DeliveryDestinationArn: !GetAtt LogDestination.Arn
      FieldDelimiter: "\t"
      RecordFields:
        [date, time, c-ip, c-country, cs-method, x-host-header, cs-uri-stem, sc-status, cs(Referer), cs(User-Agent),
         cs-uri-query, sc-content-type]

  FailedLogs:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      MessageRetentionPeriod: 604800
      SqsManagedSseEnabled: true

  # Monitoring

  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: !If [HasAlarmEmail, [{ Protocol: email, Endpoint: !Ref AlarmEmail }], !Ref AWS::NoValue]

  ServerErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: More 5xx answers than 99.95% availability allows
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{ Name: ApiId, Value: !Ref HttpApi }]
      Statistic: Average
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.0005
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  RedirectLatencyAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Redirects take over 50 ms at p99
      Namespace: AWS/Lambda
      MetricName: Duration
      Dimensions: [{ Name: FunctionName, Value: !Ref RedirectFunction }]
      ExtendedStatistic: p99
      EvaluateLowSampleCountPercentile: ignore
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 50
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # An HTTP API has no metric for the requests that it throttles, so this looks at the rate.
  GatewayThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Requests are near the gateway's throttle; raise RequestsPerSecond
      Metrics:
        - Id: share
          Expression: !Sub "requests / 60 / ${RequestsPerSecond}"
        - Id: requests
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/ApiGateway
              MetricName: Count
              Dimensions: [{ Name: ApiId, Value: !Ref HttpApi }]
            Stat: Sum
            Period: 60
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.8
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  RedirectThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda is throttling redirects; raise the account's concurrency quota
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref RedirectFunction }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ReadThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: DynamoDB is throttling reads
      Namespace: AWS/DynamoDB
      MetricName: ReadThrottleEvents
      Dimensions: [{ Name: TableName, Value: !Sub "${Table}${RestoredTableSuffix}" }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  WriteThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: DynamoDB is throttling writes
      Namespace: AWS/DynamoDB
      MetricName: WriteThrottleEvents
      Dimensions: [{ Name: TableName, Value: !Sub "${Table}${RestoredTableSuffix}" }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # The table's own metric leaves out its index, which holds back creates when it falls behind.
  IndexThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: DynamoDB is throttling writes to the owner index
      Namespace: AWS/DynamoDB
      MetricName: WriteThrottleEvents
      Dimensions:
        - { Name: TableName, Value: !Sub "${Table}${RestoredTableSuffix}" }
        - { Name: GlobalSecondaryIndexName, Value: by-owner }
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailedLogsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An access log could not be counted, and its event waits in the queue
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt FailedLogs.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # The jobs function writes to the log every minute, so this is 0, and not missing, while nothing is counted.
  CountedLogs:
    Type: AWS::Logs::MetricFilter
    Condition: HasAccessLogs
    Properties:
      LogGroupName: !Ref FunctionLogs
      FilterPattern: '"counted an access log"'
      MetricTransformations:
        - MetricNamespace: Shortstop
          MetricName: !Sub "${AWS::StackName}-CountedLogs"
          MetricValue: "1"
          DefaultValue: 0

  # CloudFront reports only in us-east-1, so the traffic is the gateway's.
  UncountedTrafficAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAccessLogs
    Properties:
      AlarmDescription: There is traffic, but no access log has been counted for 6 hours
      Metrics:
        - Id: uncounted
          Expression: IF(logs == 0, requests, 0)
        - Id: requests
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/ApiGateway
              MetricName: Count
              Dimensions: [{ Name: ApiId, Value: !Ref HttpApi }]
            Stat: Sum
            Period: 10800
        - Id: logs
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Shortstop
              MetricName: !Sub "${AWS::StackName}-CountedLogs"
            Stat: Sum
            Period: 10800
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailedJobsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Sweeps or takedowns keep failing
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref JobsFunction }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Requests at the edge", "region": "us-east-1", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/CloudFront", "Requests", "DistributionId", "${Distribution}", "Region", "Global"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Requests at the gateway", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/ApiGateway", "Count", "ApiId", "${HttpApi}"],
              ["AWS/ApiGateway", "4xx", "ApiId", "${HttpApi}"],
              ["AWS/ApiGateway", "5xx", "ApiId", "${HttpApi}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Duration, p99", "region": "${AWS::Region}", "stat": "p99", "period": 300, "metrics": [
              ["AWS/Lambda", "Duration", "FunctionName", "${RedirectFunction}"],
              ["AWS/Lambda", "Duration", "FunctionName", "${CreateFunction}"],
              ["AWS/Lambda", "Duration", "FunctionName", "${ListFunction}"],
              ["AWS/Lambda", "Duration", "FunctionName", "${ManageFunction}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/Lambda", "Errors", "FunctionName", "${RedirectFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${CreateFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${ListFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${ManageFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${JobsFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${ClicksFunction}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Table capacity and throttling", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "${Table}${RestoredTableSuffix}"],
              ["AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "${Table}${RestoredTableSuffix}"],
              ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${Table}${RestoredTableSuffix}"],
              ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${Table}${RestoredTableSuffix}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Access logs read, and not counted", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
              ["AWS/Lambda", "Invocations", "FunctionName", "${ClicksFunction}", {"stat": "Sum"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${FailedLogs.QueueName}"]]}}
        ]}

Outputs:
  InitCommand:
    Description: Run this once. Until then the API answers 503
    Value: !Sub
      - "AWS_REGION=${AWS::Region} shortstop init --table ${Table}${RestoredTableSuffix} --base-url https://${Host}"
      - Host: !If [HasDomain, !Select [0, !Split [",", !Ref DomainNames]], !GetAtt Distribution.DomainName]
  DistributionDomain:
    Description: Point each short domain at this name
    Value: !GetAtt Distribution.DomainName
  TableName:
    Description: The table that the functions use
    Value: !Sub "${Table}${RestoredTableSuffix}"
  FileBucketName:
    Description: For `shortstop serve --table --bucket`
    Value: !Ref FileBucket
  CreateFunctionName:
    Value: !Ref CreateFunction
  ManageFunctionName:
    Value: !Ref ManageFunction
  ClicksFunctionName:
    Value: !Ref ClicksFunction
  FailedLogsQueue:
    Value: !Ref FailedLogs
  AlarmTopic:
    Value: !Ref AlarmTopic
  GatewayUrl:
    Description: Not for visitors. It refuses whoever goes around CloudFront
    Value: !Sub "https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}"
