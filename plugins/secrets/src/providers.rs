//! The token formats. To add a provider, add a row, and its label to `docs/plugins/secrets.md`.

use crate::format::Alphabet::{Alnum, Base64, Digits, Dotted, Hex, Upper, UrlSafe};
use crate::format::Part::{Rest, Run, Text};
use crate::format::{Format, Part};

pub const AWS_ACCESS_KEY_ID: &str = "AWS_ACCESS_KEY_ID";

const fn row(label: &'static str, prefixes: &'static str, body: &'static [Part]) -> Format {
    Format { label, prefixes, body }
}

/// Of rows with the same prefix, the first that fits wins.
#[rustfmt::skip]
pub static FORMATS: &[Format] = &[
    // Models
    row("OPENAI_API_KEY", "sk-proj- sk-svcacct- sk-admin- sk-None- sk-service-", &[Rest(UrlSafe, 32)]),
    row("OPENAI_API_KEY", "sk-", &[Run(Alnum, 48, 48)]),
    row("ANTHROPIC_API_KEY", "sk-ant-", &[Rest(UrlSafe, 32)]),
    row("OPENROUTER_API_KEY", "sk-or-v1-", &[Rest(Alnum, 64)]),
    row("LANGFUSE_SECRET_KEY", "sk-lf-", &[Rest(UrlSafe, 36)]),
    // DeepSeek, Alibaba's Model Studio, ElevenLabs and many gateways share these prefixes.
    row("API_KEY", "sk-", &[Run(Alnum, 20, 20), Rest(UrlSafe, 0)]),
    row("API_KEY", "sk_", &[Rest(Alnum, 32)]),
    row("API_KEY", "sk-", &[Rest(UrlSafe, 40)]),
    row("GROQ_API_KEY", "gsk_", &[Rest(Alnum, 48)]),
    row("XAI_API_KEY", "xai-", &[Rest(Alnum, 64)]),
    row("PERPLEXITY_API_KEY", "pplx-", &[Rest(Alnum, 48)]),
    row("CEREBRAS_API_KEY", "csk-", &[Rest(Alnum, 48)]),
    row("NVIDIA_API_KEY", "nvapi-", &[Rest(UrlSafe, 60)]),
    row("HUGGING_FACE_TOKEN", "hf_ api_org_", &[Rest(Alnum, 34)]),
    row("HUGGING_FACE_TOKEN", "hf_oauth_ hf_jwt_", &[Rest(Dotted, 30)]),
    row("REPLICATE_API_TOKEN", "r8_", &[Rest(UrlSafe, 37)]),
    row("LANGSMITH_API_KEY", "lsv2_pt_ lsv2_sk_", &[Rest(UrlSafe, 32)]),
    row("PINECONE_API_KEY", "pcsk_", &[Rest(UrlSafe, 48)]),
    row("TAVILY_API_KEY", "tvly-", &[Rest(UrlSafe, 32)]),
    row("ZHIPU_API_KEY", "", &[Run(Hex, 32, 32), Text("."), Run(Alnum, 16, 16)]),

    // Clouds and hosting
    row(AWS_ACCESS_KEY_ID, "AKIA ASIA ABIA ACCA", &[Run(Upper, 16, 16)]),
    row("AWS_SESSION_TOKEN", "IQoJb3JpZ2lu FwoGZXIvYXdz FQoGZXIvYXdz", &[Rest(Base64, 80)]),
    row("AWS_BEDROCK_API_KEY", "ABSK bedrock-api-key-", &[Rest(Base64, 100)]),
    row("GOOGLE_API_KEY", "AIza", &[Rest(UrlSafe, 35)]),
    row("GOOGLE_OAUTH_SECRET", "GOCSPX-", &[Rest(UrlSafe, 28)]),
    row("GOOGLE_OAUTH_TOKEN", "ya29. 1//0", &[Rest(Dotted, 40)]),
    row("AZURE_CLIENT_SECRET", "", &[Run(Dotted, 4, 4), Text("Q~"), Run(Dotted, 31, 34)]),
    row("ALIBABA_ACCESS_KEY_ID", "LTAI", &[Run(Alnum, 12, 26)]),
    row("ALIBABA_ACCESS_KEY_ID", "STS.", &[Rest(Alnum, 24)]),
    row("TENCENT_SECRET_ID", "AKID IKID", &[Run(Alnum, 32, 32)]),
    row("TENCENT_SECRET_ID", "AKID", &[Run(UrlSafe, 64, 64)]),
    row("VOLCENGINE_ACCESS_KEY_ID", "AKLT", &[Run(Alnum, 40, 48)]),
    row("BAIDU_API_KEY", "bce-v3/ALTAK-", &[Rest(Base64, 40)]),
    row("DIGITALOCEAN_TOKEN", "dop_v1_ doo_v1_ dor_v1_", &[Rest(Hex, 64)]),
    row("CLOUDFLARE_ORIGIN_CA_KEY", "v1.0-", &[Run(Hex, 24, 24), Text("-"), Rest(Hex, 146)]),
    row("HEROKU_API_KEY", "HRKU-", &[Rest(UrlSafe, 36)]),
    row("FLY_IO_TOKEN", "fo1_ fm1a_ fm1r_ fm2_", &[Rest(Base64, 43)]),
    row("NETLIFY_TOKEN", "nfp_", &[Rest(Alnum, 36)]),
    row("OPENSHIFT_TOKEN", "sha256~", &[Rest(UrlSafe, 43)]),
    row("TAILSCALE_KEY", "tskey-", &[Rest(UrlSafe, 28)]),
    row("SUPABASE_KEY", "sbp_ sb_secret_", &[Rest(UrlSafe, 30)]),
    row("PLANETSCALE_TOKEN", "pscale_tkn_ pscale_oauth_ pscale_pw_", &[Rest(Dotted, 32)]),
    row("DATABRICKS_TOKEN", "dapi", &[Run(Hex, 32, 32), Rest(UrlSafe, 0)]),

    // Code, packages and builds
    row("GITHUB_TOKEN", "ghp_ gho_ ghu_ ghs_ ghr_", &[Rest(Alnum, 36)]),
    row("GITHUB_TOKEN", "github_pat_", &[Rest(UrlSafe, 60)]),
    row("GITLAB_TOKEN", "glpat- gldt- glrt- glrtr- glptt- glcbt- glft- glffct- glimt- gloas- \
                         glsoat- glagent- glwt- GR1348941", &[Rest(Dotted, 20)]),
    row("ATLASSIAN_TOKEN", "ATATT3 ATCTT3", &[Rest(Base64, 100)]),
    row("BITBUCKET_APP_PASSWORD", "ATBB", &[Run(Alnum, 32, 32)]),
    row("SOURCEGRAPH_TOKEN", "sgp_", &[Rest(UrlSafe, 40)]),
    row("NPM_TOKEN", "npm_", &[Rest(Alnum, 36)]),
    row("PYPI_TOKEN", "pypi-AgE", &[Rest(UrlSafe, 50)]),
    row("RUBYGEMS_API_KEY", "rubygems_", &[Rest(Hex, 48)]),
    row("NUGET_API_KEY", "oy2", &[Run(Alnum, 43, 43)]),
    row("CLOJARS_TOKEN", "CLOJARS_", &[Rest(Alnum, 60)]),
    row("DOCKER_TOKEN", "dckr_pat_ dckr_oat_", &[Rest(UrlSafe, 27)]),
    row("JFROG_TOKEN", "AKCp cmVmdGtu", &[Run(Alnum, 56, 69)]),
    row("CIRCLECI_TOKEN", "CCIPAT_ CCIPRJ_", &[Rest(UrlSafe, 60)]),
    row("BUILDKITE_TOKEN", "bkua_", &[Rest(Alnum, 40)]),
    row("SONAR_TOKEN", "squ_ sqp_ sqa_", &[Rest(Hex, 40)]),
    row("PULUMI_TOKEN", "pul-", &[Rest(Hex, 40)]),
    row("TERRAFORM_TOKEN", "", &[Run(Alnum, 14, 14), Text(".atlasv1."), Rest(UrlSafe, 60)]),
    row("POSTMAN_API_KEY", "PMAK-", &[Run(Hex, 24, 24), Text("-"), Rest(Hex, 34)]),
    row("PREFECT_API_KEY", "pnu_ pnb_", &[Rest(Alnum, 36)]),

    // Vaults
    row("VAULT_TOKEN", "hvs. hvb. hvr.", &[Rest(UrlSafe, 24)]),
    row("DOPPLER_TOKEN", "dp.pt. dp.st. dp.sa. dp.ct. dp.scim. dp.audit.", &[Rest(Dotted, 40)]),
    row("ONEPASSWORD_TOKEN", "ops_eyJ", &[Rest(Base64, 100)]),
    row("AGE_SECRET_KEY", "AGE-SECRET-KEY-1", &[Rest(Upper, 58)]),

    // Monitoring
    row("GRAFANA_TOKEN", "glc_ glsa_ eyJrIjoi", &[Rest(Base64, 32)]),
    row("SENTRY_TOKEN", "sntrys_ sntryu_", &[Rest(Base64, 64)]),
    row("NEW_RELIC_KEY", "NRAK- NRII- NRIQ-", &[Rest(UrlSafe, 27)]),
    row("DYNATRACE_TOKEN", "dt0c01.", &[Run(Alnum, 24, 24), Text("."), Rest(Alnum, 64)]),
    row("POSTHOG_API_KEY", "phx_", &[Rest(Alnum, 40)]),

    // Messages
    row("SLACK_TOKEN", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxc- xoxe- xoxe.xoxb- xoxe.xoxp- \
                        xapp- xwfp-", &[Rest(UrlSafe, 24)]),
    row("SLACK_WEBHOOK", "https://hooks.slack.com/", &[Rest(Base64, 40)]),
    row("DISCORD_WEBHOOK", "https://discord.com/api/webhooks/ https://discordapp.com/api/webhooks/",
        &[Run(Digits, 17, 20), Text("/"), Rest(UrlSafe, 60)]),
    row("DISCORD_BOT_TOKEN", "MT Mj Mz ND NT Nj Nz OD OT",
        &[Run(Alnum, 22, 24), Text("."), Run(UrlSafe, 6, 6), Text("."), Rest(UrlSafe, 27)]),
    row("TELEGRAM_BOT_TOKEN", "", &[Run(Digits, 8, 10), Text(":A"), Rest(UrlSafe, 33)]),
    row("TELEGRAM_BOT_TOKEN", "bot", &[Run(Digits, 8, 10), Text(":A"), Rest(UrlSafe, 33)]),
    row("FEISHU_WEBHOOK", "https://open.feishu.cn/open-apis/bot/v2/hook/", &[Rest(UrlSafe, 36)]),
    row("WECOM_WEBHOOK", "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=", &[Rest(UrlSafe, 36)]),
    row("TWILIO_API_KEY", "SK", &[Run(Hex, 32, 32)]),
    row("SENDGRID_API_KEY", "SG.", &[Run(UrlSafe, 20, 24), Text("."), Rest(UrlSafe, 39)]),
    row("MAILGUN_API_KEY", "key-", &[Run(Hex, 32, 32)]),
    row("MAILCHIMP_API_KEY", "", &[Run(Hex, 32, 32), Text("-us"), Run(Digits, 1, 2)]),
    row("BREVO_API_KEY", "xkeysib- xsmtpsib-", &[Rest(UrlSafe, 64)]),
    row("RESEND_API_KEY", "re_", &[Run(Alnum, 8, 8), Text("_"), Run(Alnum, 24, 24)]),
    row("META_ACCESS_TOKEN", "EAA", &[Rest(Alnum, 100)]),

    // Commerce
    row("STRIPE_SECRET_KEY", "sk_live_ sk_test_ sk_prod_ sk_org_ rk_live_ rk_test_", &[Rest(Alnum, 20)]),
    row("STRIPE_WEBHOOK_SECRET", "whsec_", &[Rest(Base64, 24)]),
    row("SQUARE_TOKEN", "sq0atp- sq0csp-", &[Rest(UrlSafe, 22)]),
    row("SHOPIFY_TOKEN", "shpat_ shpca_ shppa_ shpss_", &[Rest(Hex, 32)]),
    row("BRAINTREE_TOKEN", "access_token$production$", &[Run(Alnum, 16, 16), Text("$"), Rest(Hex, 32)]),
    row("PLAID_ACCESS_TOKEN", "access-sandbox- access-development- access-production-",
        &[Run(Hex, 8, 8), Text("-"), Run(UrlSafe, 27, 27)]),
    row("FLUTTERWAVE_SECRET_KEY", "FLWSECK- FLWSECK_TEST-", &[Rest(UrlSafe, 32)]),
    row("EASYPOST_API_KEY", "EZAK EZTK", &[Run(Alnum, 54, 54)]),
    row("SHIPPO_TOKEN", "shippo_live_ shippo_test_", &[Rest(Hex, 40)]),
    row("DUFFEL_TOKEN", "duffel_live_ duffel_test_", &[Rest(UrlSafe, 43)]),

    // Work
    row("NOTION_TOKEN", "ntn_ secret_", &[Run(Alnum, 43, 46)]),
    row("LINEAR_API_KEY", "lin_api_ lin_oauth_", &[Rest(Alnum, 40)]),
    row("AIRTABLE_TOKEN", "pat", &[Run(Alnum, 14, 14), Text("."), Rest(Hex, 64)]),
    row("FIGMA_TOKEN", "figd_", &[Rest(UrlSafe, 40)]),
    row("HUBSPOT_TOKEN", "pat-na1- pat-eu1-", &[Rest(UrlSafe, 36)]),
    row("DROPBOX_TOKEN", "sl.u. sl.", &[Rest(UrlSafe, 130)]),
    row("CONTENTFUL_TOKEN", "CFPAT-", &[Rest(UrlSafe, 43)]),
    row("TYPEFORM_TOKEN", "tfp_", &[Rest(UrlSafe, 44)]),
    row("MAPBOX_SECRET_TOKEN", "sk.eyJ", &[Rest(Dotted, 60)]),
    row("ADOBE_CLIENT_SECRET", "p8e-", &[Rest(UrlSafe, 32)]),
];
